import { asComponent } from "../core/component.js";
import { Viewer } from "./viewer.js";

export default asComponent(Viewer);
