// A class's region scores from best to worst, with the two selected tails marked.

import { el, setAttribute, setText, signed, whenChanged } from "../core/dom.js";

export class Curve {
  constructor() {
    this.paths = ["for", "against", "zero", "line"].map((name) => el(`path.${name}`));
    this.ends = [el("span"), el("span")];
    const box = { viewBox: "0 0 1 1", preserveAspectRatio: "none", role: "img", "aria-label": "Sorted region scores" };
    this.node = el(
      ".curve",
      { "data-testid": "curve" },
      el("svg", box, ...this.paths),
      el(".axis", {}, this.ends[0], el("span", {}, "regions, sorted"), this.ends[1]),
    );
    this.mapChanged = whenChanged();
  }

  draw(map, { plus, minus }) {
    const n = map.ascending.length;
    const high = Math.max(map.peak, 0);
    const low = Math.min(map.lowest, 0);
    const y = (value) => (0.03 + (0.94 * (high - value)) / (high - low || 1)).toFixed(3);
    const steps = (from, to) => {
      const stride = Math.ceil((to - from) / 120);
      let path = "";
      for (let i = from; i < to; i += stride) {
        path += `V${y(map.ascending[n - 1 - i])}H${(Math.min(i + stride, to) / n).toFixed(4)}`;
      }
      return `${path}V${y(map.ascending[n - to])}`;
    };
    const tail = (from, to) => (to > from ? `M${from / n} ${y(0)}${steps(from, to)}V${y(0)}Z` : "");
    // Each tail is coloured by its regions' signs, which change at `zero`.
    const zero = map.positive;
    const ends = [0, plus.length, Math.max(plus.length, n - minus.length), n];
    const tails = (cut) => tail(cut(ends[0]), cut(ends[1])) + tail(cut(ends[2]), cut(ends[3]));
    for (const [i, cut] of [Math.min, Math.max].entries())
      setAttribute(
        this.paths[i],
        "d",
        tails((end) => cut(end, zero)),
      );
    this.mapChanged([map], () => {
      this.paths[2].setAttribute("d", `M0 ${y(0)}H1`);
      this.paths[3].setAttribute("d", `M0 ${y(map.peak)}${steps(0, n)}`);
      setText(this.ends[0], signed(map.peak, 1));
      setText(this.ends[1], signed(map.lowest, 1));
    });
  }
}
