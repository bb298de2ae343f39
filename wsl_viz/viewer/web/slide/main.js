import { asComponent } from "../core/component.js";
import { SlideViewer } from "./viewer.js";

export default asComponent(SlideViewer);
