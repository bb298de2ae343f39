// The classes, best first, each bar split into its h+ part and its dashed h- part, in the colours of their signs.

import { el, keepChildren, percent, setAttribute, setPressed, setText, show, signed } from "../core/dom.js";

/** The bars of several rows as five paths, which redraw far quicker than three elements a row. */
class Bars {
  constructor() {
    this.paths = ["for", "against", "for.worst", "against.worst", "net"].map((name) => el(`path.${name}`));
    this.node = el("svg.bars", { preserveAspectRatio: "none", "aria-hidden": "true" }, ...this.paths);
  }

  /** `at(value)` is a share of the width. A row is one unit high. */
  draw(entries, at) {
    const span = (row, from, to, sign) => (sign * (to - from) > 0 ? `M${at(from)} ${row}.5H${at(to)}` : "");
    const best = (sign) => (one, row) => span(row, 0, one.top, sign);
    // Parts of one sign are stacked; otherwise each starts from zero.
    const worst = (sign) => (one, row) =>
      one.top * one.against > 0 ? span(row, one.top, one.top + one.against, sign) : span(row, 0, one.against, sign);
    // A tick at the score, and a line to it that spans the offset.
    const net = (one, row) => `M${at(one.score)} ${row}.24v.52M${at(one.score - one.offset)} ${row}.5H${at(one.score)}`;
    const parts = [best(1), best(-1), worst(1), worst(-1), net];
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
    this.bars = new Bars();
    this.chosenBar = new Bars();
    const attributes = { role: "group", "aria-label": "Classes, best first", "data-testid": "ranking" };
    this.node = el(".ranking", attributes, this.rows, this.bars.node);
    // The list is one stop of the Tab key, and the arrows move within it.
    this.rows.onkeydown = (event) => {
      const next = { ArrowDown: event.target.nextSibling, ArrowUp: event.target.previousSibling }[event.key];
      if (next === undefined) return;
      event.preventDefault();
      next?.focus();
    };
  }

  /** `shown` are entries of `Scene.rank`. */
  draw(/** @type {Scene} */ scene, shown, chosen) {
    const ends = shown.flatMap((one) => [one.top, one.against, one.top + one.against, one.score]);
    const left = Math.min(0, ...ends);
    const right = Math.max(1e-9, ...ends);
    const at = (value) => ((value - left) / (right - left)).toFixed(3);
    this.bars.draw(shown, at);
    const chosenRow = shown.findIndex((one) => one.label === chosen);
    show(this.chosenBar.node, chosenRow >= 0);
    keepChildren(this.rows, shown.length, () => this.row()).forEach((row, i) => {
      const one = shown[i];
      const [name, chance, score] = row.children;
      row.label = one.label;
      setAttribute(row, "title", scene.classes[one.label]);
      setAttribute(row, "tabindex", i === Math.max(0, chosenRow) ? "0" : "-1");
      setPressed(row, i === chosenRow);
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
    const cells = ["name", "chance", "score"].map((name) => el(`span.${name}`));
    const row = el("button.class-row", { type: "button", onclick: () => this.choose(row.label) }, ...cells);
    return row;
  }
}
