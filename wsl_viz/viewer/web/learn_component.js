import { asComponent } from "./component.js";
import { Course } from "./learn.js";

export default asComponent(Course);
