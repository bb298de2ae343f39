import { Viewer } from "../explore/viewer.js";

new Viewer(document.querySelector("main"), JSON.parse(document.getElementById("data").textContent));
