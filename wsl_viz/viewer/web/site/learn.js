import { SiteCourse } from "./course.js";

new SiteCourse(JSON.parse(document.getElementById("data").textContent));
