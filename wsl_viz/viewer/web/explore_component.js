import { asComponent } from "./component.js";
import { Viewer } from "./viewer.js";

export default asComponent(Viewer);
