import { Board } from "./board.js";
import { asComponent } from "../core/component.js";

export default asComponent(Board);
