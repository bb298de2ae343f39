// The classes, best first, each bar split into its h+ and h- parts.

import { el, keepChildren, percent, setPressed, setText, signed } from "./dom.js";

export class Ranking {
  constructor(choose) {
    this.choose = choose;
    this.node = el(".ranking", { role: "group", "aria-label": "Classes, best first", "data-testid": "ranking" });
  }

  /** `shown` are entries of `Scene.rank`. */
  draw(scene, shown, chosen) {
    const [left, right] = shown.reduce(
      ([low, high], one) => [
        Math.min(low, one.top, one.against, one.score),
        Math.max(high, one.top, one.against, one.score),
      ],
      [0, 1e-9],
    );
    const at = (value) => ((value - left) / (right - left)) * 100;
    const span = (from, to) => `left:${at(Math.min(from, to))}%;width:${Math.abs(at(to) - at(from))}%`;
    keepChildren(this.node, shown.length, () => this.row()).forEach((row, i) => {
      const one = shown[i];
      const [place, name, chance, score, bars] = row.children;
      if (row.label !== one.label || row.title !== scene.classes[one.label]) {
        row.label = one.label;
        row.title = scene.classes[one.label];
        setText(name, row.title);
      }
      setPressed(row, one.label === chosen);
      setText(place, String(one.place));
      setText(chance, percent(one.probability));
      setText(score, signed(one.score));
      bars.children[0].style.cssText = span(0, one.top);
      // Parts of one sign are stacked; otherwise each starts from zero.
      bars.children[1].style.cssText = one.top * one.against > 0 ? span(one.top, one.score) : span(0, one.against);
      bars.children[2].style.left = `${at(one.score)}%`;
    });
  }

  row() {
    const row = el(
      "button.class-row",
      { type: "button", onclick: () => this.choose(row.label) },
      el("span.place"),
      el("span.name"),
      el("span.chance"),
      el("span.score"),
      el("span.bars", {}, el("i.for"), el("i.against"), el("i.net")),
    );
    return row;
  }
}
