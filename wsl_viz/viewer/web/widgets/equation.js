// Eq. 6.3 with one class's numbers in it.

import { el, percent, setText, signed } from "../core/dom.js";

/** A pooled score as its two parts, on one line. */
export function sum(found) {
  return `${signed(found.score)} = ${signed(found.top)} ${found.against < 0 ? "−" : "+"} ${signed(Math.abs(found.against))}`;
}

export class Equation {
  constructor() {
    const term = (kind, note, attributes = {}) => {
      const [value, label] = [el("b", attributes), el("small", {}, note)];
      return { value, label, node: el(`span.term.${kind}`, {}, value, label) };
    };
    this.name = el("strong", { "data-testid": "class-name" });
    this.chance = el("span");
    this.score = term("net", "score", { "data-testid": "class-score" });
    this.top = term("for", "");
    this.alpha = term("weight", "α");
    this.low = term("against", "");
    this.node = el(
      ".equation",
      { "data-testid": "equation" },
      el("span.subject", {}, this.name, this.chance),
      el("span.terms", {}, this.score.node, "=", this.top.node, "+", this.alpha.node, "×", this.low.node),
    );
  }

  draw(name, found, pooling, { plus, minus }) {
    setText(this.name, name);
    setText(this.chance, found.probability === undefined ? "" : percent(found.probability));
    // A plain hyphen, so that the score can be copied as a number.
    setText(this.score.value, signed(found.score, 3).replace("−", "-"));
    setText(this.top.value, signed(found.top));
    setText(this.alpha.value, pooling.alpha.toFixed(2));
    setText(this.low.value, signed(found.low));
    setText(this.top.label, pooling.beta ? "h+ soft max" : `h+ best ${plus.length}`);
    setText(this.low.label, !minus.length ? "h− is off" : pooling.beta ? "h− soft min" : `h− worst ${minus.length}`);
  }
}
