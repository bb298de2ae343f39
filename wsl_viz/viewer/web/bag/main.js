import { asComponent } from "../core/component.js";
import { BagViewer } from "./viewer.js";

export default asComponent(BagViewer);
