// The ranking under its search box, and what the search offers for a name that the model lacks.

import { el, setText, show, whenChanged } from "../core/dom.js";
import { Suggestions } from "./suggestions.js";
import { Ranking } from "../widgets/ranking.js";

const RANKED_ROWS = 12;
const LISTED_WHOLE = 30;

export class Classes {
  /** `choose(label)` is for a class of this model, and `requestClass` for anything that only Python can get. */
  constructor(choose, requestClass) {
    this.ranking = new Ranking(choose);
    this.search = el("input", {
      type: "search",
      "aria-label": "Search the classes",
      oninput: () => this.draw(this.frame),
      onkeydown: (event) => {
        event.stopPropagation(); // Streamlit has single-key shortcuts
        if (event.key !== "Enter" || event.isComposing) return;
        if (this.offers.words && (this.frame.scene.typed || !this.ranking.rows.firstChild)) this.offers.make();
        else this.ranking.chooseFirst();
      },
    });
    this.offers = new Suggestions((wanted) => {
      const { scene } = this.frame;
      this.search.value = "";
      if (wanted.model === scene.model) return choose(scene.classes.indexOf(wanted.name));
      this.draw(this.frame);
      requestClass(wanted);
    });
    this.remark = el("p.note");
    this.node = el(".classes", {}, this.search, el(".listed", {}, this.ranking.node, this.remark, this.offers.node));
    this.sceneChanged = whenChanged();
  }

  draw(/** @type {Frame} */ frame) {
    this.frame = frame;
    const { scene, view, result, data } = frame;
    this.sceneChanged([data.scene.id], () => this.invite(scene, data.catalog));
    const query = this.search.value.trim().toLowerCase();
    const name = (one) => scene.classes[one.label].toLowerCase();
    let shown = result.ranked;
    if (query) {
      shown = shown
        .filter((one) => name(one).includes(query))
        .sort((a, b) => Number(name(b) === query) - Number(name(a) === query));
    }
    shown = shown.slice(0, query || shown.length > LISTED_WHOLE ? RANKED_ROWS : undefined);
    const chosen = result.byLabel[view.label];
    this.ranking.draw(scene, query || shown.includes(chosen) ? shown : [...shown, chosen], view.label);
    const among = scene.multiLabel ? "" : ", and percentages are among those";
    const left = scene.kept ? `This file holds ${scene.classes.length} of ${scene.kept.of} classes${among}.` : "";
    setText(this.remark, shown.length ? left : "No class has that name.");
    const listed = shown.map((one) => scene.classes[one.label]);
    this.offers.draw(this.search.value.trim(), scene, data.catalog, listed);
  }

  invite(/** @type {Scene} */ scene, catalog) {
    if (!scene.typed) this.search.value = ""; // else the next name may be half typed
    const search = `Search ${scene.classes.length.toLocaleString("en")} ${scene.classes.length > 1 ? "classes" : "class"}`;
    const invitation = scene.typed ? "Type another class" : `${search}, or type any other`;
    this.search.placeholder = catalog?.words ? invitation : search;
    show(this.search, scene.classes.length > 1 || catalog);
  }
}
