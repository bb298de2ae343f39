// The classes, best first, each bar split into its h+ and h- parts.

import { el, keepChildren, percent, setAttribute, setPressed, setText, show, signed } from "../core/dom.js";

/** The bars of several rows as three paths, which redraw far quicker than three elements a row. */
class Bars {
  constructor() {
    this.paths = ["for", "against", "net"].map((name) => el(`path.${name}`));
    this.node = el("svg.bars", { preserveAspectRatio: "none", "aria-hidden": "true" }, ...this.paths);
  }

  /** `at(value)` is a share of the width. A row is one unit high. */
  draw(entries, at) {
    const span = (row, from, to) => `M${at(from)} ${row}.73H${at(to)}`;
    const parts = [
      (one, row) => span(row, 0, one.top),
      // Parts of one sign are stacked; otherwise each starts from zero.
      (one, row) => (one.top * one.against > 0 ? span(row, one.top, one.score) : span(row, 0, one.against)),
      (one, row) => `M${at(one.score)} ${row}.56v.34`,
    ];
    setAttribute(this.node, "viewBox", `0 0 1 ${entries.length}`);
    this.node.style.setProperty("--rows", entries.length);
    for (const [i, path] of this.paths.entries()) setAttribute(path, "d", entries.map(parts[i]).join(""));
  }
}

export class Ranking {
  constructor(choose) {
    this.choose = choose;
    this.rows = el("div");
    // The chosen row sticks to the edge when it is scrolled away, so it carries a bar of its own.
    [this.bars, this.chosenBar] = [new Bars(), new Bars()];
    const attributes = { role: "group", "aria-label": "Classes, best first", "data-testid": "ranking" };
    this.node = el(".ranking", attributes, this.rows, this.bars.node);
  }

  /** `shown` are entries of `Scene.rank`. */
  draw(scene, shown, chosen) {
    const ends = shown.flatMap((one) => [one.top, one.against, one.score]);
    const [left, right] = [Math.min(0, ...ends), Math.max(1e-9, ...ends)];
    const at = (value) => ((value - left) / (right - left)).toFixed(3);
    this.bars.draw(shown, at);
    show(
      this.chosenBar.node,
      shown.some((one) => one.label === chosen),
    );
    keepChildren(this.rows, shown.length, () => this.row()).forEach((row, i) => {
      const one = shown[i];
      const [place, name, chance, score] = row.children;
      row.label = one.label;
      setAttribute(row, "title", scene.classes[one.label]);
      setPressed(row, one.label === chosen);
      setText(place, String(one.place));
      setText(name, scene.classes[one.label]);
      setText(chance, percent(one.probability));
      setText(score, signed(one.score));
      if (one.label !== chosen) return;
      if (this.chosenBar.node.parentNode !== row) row.append(this.chosenBar.node);
      this.chosenBar.draw([one], at);
    });
  }

  chooseFirst() {
    this.rows.firstChild?.click();
  }

  row() {
    const cells = ["place", "name", "chance", "score"].map((name) => el(`span.${name}`));
    const row = el("button.class-row", { type: "button", onclick: () => this.choose(row.label) }, ...cells);
    return row;
  }
}
