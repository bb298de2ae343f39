// Eq. 6.3 with one class's numbers in it.

import { el, percent, rounded, setAttribute, setText, signed } from "../core/dom.js";

/** A pooled score and its two parts at two decimals. The last takes up the rounding, so that they add up. */
export function printed(found) {
  const [score, top] = [rounded(found.score), rounded(found.top)];
  return { score, top, against: rounded(score - top) };
}

export function sum(found) {
  const { score, top, against } = printed(found);
  return `${signed(score)} = ${signed(top)} ${against < 0 ? "−" : "+"} ${signed(Math.abs(against))}`;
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
    this.top = term("best", "");
    this.alpha = term("weight", "α");
    this.low = term("worst", "");
    this.node = el(
      ".equation",
      { "data-testid": "equation" },
      el("span.subject", {}, this.name, this.chance),
      el("span.terms", {}, this.score.node, "=", this.top.node, "+", this.alpha.node, "×", this.low.node),
    );
  }

  /** `scope` says what the score is of, where it is not the model's own answer. */
  draw(name, found, pooling, { plus, minus }, scope = "") {
    // As in wording.py, h+ takes up the rounding, so that the numbers add up as printed.
    const [score, low, alpha] = [rounded(found.score, 3), rounded(found.low, 3), rounded(pooling.alpha, 6)];
    setText(this.score.label, scope || "score");
    setText(this.name, name);
    setText(this.chance, found.probability === undefined ? "" : percent(found.probability));
    // A plain hyphen, so that the score can be copied as a number.
    setText(this.score.value, signed(score, 3).replace("−", "-"));
    setText(this.top.value, signed(score - alpha * low, 3));
    setText(this.alpha.value, alpha === rounded(alpha) ? alpha.toFixed(2) : String(alpha));
    setText(this.low.value, signed(low, 3));
    setAttribute(this.top.node, "data-sign", String(Math.sign(found.top)));
    setAttribute(this.low.node, "data-sign", String(Math.sign(found.low)));
    setText(this.top.label, pooling.beta ? "h+ soft max" : `h+ best ${plus.length}`);
    setText(this.low.label, !minus.length ? "h− is off" : pooling.beta ? "h− soft min" : `h− worst ${minus.length}`);
  }
}
