import { asComponent } from "../core/component.js";
import { Course } from "./course.js";

export default asComponent(Course);
