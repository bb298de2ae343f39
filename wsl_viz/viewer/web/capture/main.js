import { asComponent } from "../core/component.js";
import { Capturer } from "./capturer.js";

export default asComponent(Capturer);
