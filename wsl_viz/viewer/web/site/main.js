import { SiteExplorer } from "./explorer.js";

new SiteExplorer(JSON.parse(document.getElementById("data").textContent));
