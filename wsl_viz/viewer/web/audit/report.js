import { Auditor } from "./auditor.js";

new Auditor(document.querySelector("main"), JSON.parse(document.getElementById("data").textContent));
