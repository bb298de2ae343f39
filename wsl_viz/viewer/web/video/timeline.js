// The leading classes' scores through a video, to scrub along, with the chosen class's h+ and h− moments.

import { classColour } from "../core/colours.js";
import { DOT, el, keepChildren, setAttribute, setText, signed } from "../core/dom.js";
import { sum } from "../widgets/equation.js";

const LINES = 4;
const PICTURED = 2; // moments on each side

export function clock(seconds) {
  const tenths = Math.round(seconds * 10);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

/** Leaning towards the text's colour, so that a dark line shows on a dark page and a pale one on a light page. */
function readable(colour) {
  return `color-mix(in srgb, ${colour} 75%, var(--text))`;
}

export class Timeline {
  /** `seek(moment)` and `choose(label)` tell the player. */
  constructor(seek, choose) {
    this.seek = seek;
    this.choose = choose;
    this.lines = el("g.lines");
    this.marks = { zero: el("path.zero"), against: el("path.moments.against"), for: el("path.moments.for") };
    this.input = el("input", {
      type: "range",
      min: 0,
      "data-testid": "moment",
      "aria-label": "Moment of the video",
      oninput: () => seek(this.input.valueAsNumber),
    });
    const box = { viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": "true" };
    this.chart = el(".timeline", {}, el("svg", box, this.lines, ...Object.values(this.marks)), this.input);
    this.key = el(".chips", { role: "group", "aria-label": "Leading classes" });
    this.sides = {
      plus: el(".side.plus", { "data-testid": "h-plus" }),
      minus: el(".side.minus", { "data-testid": "h-minus" }),
    };
    this.score = el("span", { "data-testid": "clip-score" });
    this.bag = el(
      ".bag",
      {},
      this.sides.plus,
      el("span.whole", {}, el("span.note", {}, "The whole clip"), this.score),
      this.sides.minus,
    );
  }

  point(at, times) {
    this.input.max = times.length - 1;
    this.input.value = at;
    setAttribute(this.input, "aria-valuetext", clock(times[at]));
  }

  /** `clip` is from `poolClip`. */
  draw(clip, frames, times, label) {
    const { read, inTime } = clip;
    const chosen = clip.byLabel[label];
    const { scene } = frames[read[0]];
    const leading = clip.ranked.slice(0, LINES);
    const shown = leading.includes(chosen) ? leading : [...leading.slice(0, -1), chosen];
    const low = Math.min(0, ...shown.map((one) => one.line.lowest));
    const high = Math.max(1e-6, ...shown.map((one) => one.line.peak));
    const down = (score) => ((high - score) / (high - low)).toFixed(4);
    const place = ({ line }, i) => `${(read[i] / (times.length - 1 || 1)).toFixed(4)} ${down(line.values[i])}`;
    const colour = (one) => `--colour:${one === chosen ? "var(--text)" : readable(classColour(scene, one.label))}`;
    setAttribute(this.marks.zero, "d", `M0 ${down(0)}H1`);
    keepChildren(this.lines, shown.length, () => el("path")).forEach((path, row) => {
      setAttribute(path, "d", `M${read.map((_, i) => place(shown[row], i)).join("L")}${DOT}`);
      setAttribute(path, "style", colour(shown[row]));
    });
    keepChildren(this.key, shown.length, () => el("button.chip", { type: "button" })).forEach((chip, row) => {
      chip.onclick = () => this.choose(shown[row].label);
      setAttribute(chip, "style", colour(shown[row]));
      setText(chip, scene.classes[shown[row].label]);
    });
    const { plus, minus } = chosen.line.regions(inTime);
    const sign = (i) => (chosen.line.values[i] > 0 ? "for" : "against");
    for (const colour of ["for", "against"]) {
      const dots = [...plus, ...minus].filter((i) => sign(i) === colour);
      setAttribute(this.marks[colour], "d", dots.map((i) => `M${place(chosen, i)}${DOT}`).join(""));
    }
    for (const [side, moments] of Object.entries({ plus, minus: minus.toReversed() })) {
      const make = () => el("button", { type: "button" }, el("img", { alt: "" }), el("span"));
      keepChildren(this.sides[side], Math.min(PICTURED, moments.length), make).forEach((button, rank) => {
        const at = read[moments[rank]];
        button.onclick = () => this.seek(at);
        setAttribute(button, "class", sign(moments[rank]));
        button.title = `Score ${signed(chosen.line.values[moments[rank]])}`;
        setAttribute(button.firstChild, "src", frames[at].scene.photo);
        setText(button.lastChild, `${side === "plus" ? "h+" : "h−"} ${clock(times[at])}`);
      });
    }
    setText(this.score, sum(chosen));
  }
}
