// Eq. 6.3 with one class's numbers in it.

import { el, percent, rounded, setAttribute, setText, show, signed } from "../core/dom.js";

/** A pooled score and its terms at two decimals. α h− takes up the rounding, so that they add up. */
export function printed(found) {
  const [score, top, offset] = [found.score, found.top, found.offset].map((value) => rounded(value));
  return { score, top, offset, against: rounded(score - top - offset) };
}

export function sum(found) {
  const { score, top, against, offset } = printed(found);
  const added = (value) => ` ${value < 0 ? "−" : "+"} ${signed(Math.abs(value))}`;
  return `${signed(score)} = ${signed(top)}${added(against)}${offset ? added(offset) : ""}`;
}

export class Equation {
  constructor() {
    const term = (kind, note, attributes = {}) => {
      const value = el("b", attributes);
      const label = el("small", {}, note);
      return { value, label, node: el(`span.term.${kind}`, {}, value, label) };
    };
    this.name = el("strong", { "data-testid": "class-name" });
    this.chance = el("span");
    this.score = term("net", "score", { "data-testid": "class-score" });
    this.top = term("best", "");
    this.alpha = term("weight", "α");
    this.low = term("worst", "");
    this.offset = term("offset", "", { "data-testid": "offset" });
    this.beforeOffset = el("span", {}, "+");
    const terms = [this.score.node, "=", this.top.node, "+", this.alpha.node, "×", this.low.node];
    this.node = el(
      ".equation",
      { "data-testid": "equation" },
      el("span.subject", {}, this.name, this.chance),
      el("span.terms", {}, ...terms, this.beforeOffset, this.offset.node),
    );
  }

  draw(/** @type {Scene} */ scene, label, found, pooling, { plus, minus }) {
    // As in wording.py, h+ takes up the rounding, so that the numbers add up as printed.
    const score = rounded(found.score, 3);
    const low = rounded(found.low, 3);
    const alpha = rounded(pooling.alpha, 6);
    const offset = rounded(found.offset, 3);
    for (const node of [this.beforeOffset, this.offset.node]) show(node, scene.offsetName);
    this.node.classList.toggle("with-offset", Boolean(scene.offsetName));
    setText(this.offset.label, scene.offsetName);
    setText(this.offset.value, signed(offset, 3));
    setText(this.score.label, scene.scope ?? "score");
    setText(this.name, scene.classes[label]);
    setText(this.chance, found.probability === undefined ? "" : percent(found.probability));
    // A plain hyphen, so that the score can be copied as a number.
    setText(this.score.value, signed(score, 3).replace("−", "-"));
    setText(this.top.value, signed(score - alpha * low - offset, 3));
    setText(this.alpha.value, alpha === rounded(alpha) ? alpha.toFixed(2) : String(alpha));
    setText(this.low.value, signed(low, 3));
    setAttribute(this.top.node, "data-sign", String(Math.sign(found.top)));
    setAttribute(this.low.node, "data-sign", String(Math.sign(found.low)));
    setText(this.top.label, pooling.beta ? "h+ soft max" : `h+ best ${plus.length}`);
    setText(this.low.label, !minus.length ? "h− is off" : pooling.beta ? "h− soft min" : `h− worst ${minus.length}`);
  }
}
