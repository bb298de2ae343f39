import { asComponent } from "../core/component.js";
import { LiveCamera } from "./live.js";

export default asComponent(LiveCamera);
