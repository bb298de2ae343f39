// Lesson 3: each class's score is a line over alpha, and the ranking flips where two lines cross.

import { sum, verdict } from "./compare.js";
import { el, setText, show, signed, whenChanged } from "./dom.js";
import { exploreLink, extent, plateRow } from "./lesson_parts.js";
import { Plate } from "./picture.js";
import { Scene } from "./scene.js";
import { SLIDERS, Slider } from "./sliders.js";

const MOST_FLIP_REGIONS = 30;
const BOTH_TAILS = {
  id: "k",
  title: "k regions a side",
  range: (scene) => [1, Math.min(MOST_FLIP_REGIONS, scene.count >> 1), 1],
  read: (state) => state.k,
  write: (k) => ({ k }),
  text: String,
};

function twoSided(k, alpha) {
  return { k_plus: k, k_minus: k, alpha };
}

/** Two classes' scores from alpha 0 to 1. The lines are drawn only as far as the learner has been. */
class Race {
  constructor() {
    this.lines = [el("path.first"), el("path.second")];
    [this.cursor, this.crossing, this.dots] = [el("path.cursor"), el("path.crossing"), el("path.dots")];
    const box = { viewBox: "0 0 1 1", preserveAspectRatio: "none", role: "img", "aria-label": "Score against alpha" };
    this.names = [el("span.first"), el("span.second")];
    this.mark = el("b.mark", { "data-testid": "flip" });
    const svg = el("svg", box, this.cursor, this.crossing, ...this.lines, this.dots);
    this.node = el(
      ".race",
      {},
      el(".runners", {}, ...this.names),
      el(".track", {}, svg, this.mark),
      el(".ticks", {}, ...["α = 0", "0.5", "1"].map((text) => el("span", {}, text))),
    );
  }

  draw(pair, alpha, flip, revealed) {
    const ends = pair.flatMap((one) => [one.top, one.top + one.low]);
    const [low, high] = [Math.min(...ends), Math.max(...ends)];
    const at = (one, x) => `${x} ${0.06 + (0.88 * (high - one.top - x * one.low)) / (high - low || 1)}`;
    pair.forEach((one, i) => {
      this.lines[i].setAttribute("d", `M${at(one, 0)}L${at(one, revealed ? 1 : alpha)}`);
      setText(this.names[i], `${one.title} ${signed(one.score)}`);
    });
    this.dots.setAttribute("d", pair.map((one) => `M${at(one, alpha)}h0`).join(""));
    this.cursor.setAttribute("d", `M${alpha} 0V1`);
    const marked = revealed && flip !== null;
    this.crossing.setAttribute("d", marked ? `M${flip} 0V1` : "");
    show(this.mark, marked);
    if (!marked) return;
    setText(this.mark, `flips at α = ${flip.toFixed(2)}`);
    this.mark.style.cssText = flip < 0.7 ? `left:${flip * 100}%` : `right:${(1 - flip) * 100}%`;
  }
}

export class FlipLesson {
  constructor({ scenes, k }, change) {
    this.scene = new Scene(scenes[0]);
    this.start = { k, alpha: 0 };
    this.solution = { alpha: 1 };
    this.controls = [new Slider(SLIDERS.alpha, change), new Slider(BOTH_TAILS, change)];
    this.plates = [new Plate().hoverable(), new Plate().hoverable()];
    this.race = new Race();
    this.stage = el(".loose.contest", {}, plateRow(this.scene, this.plates), this.race.node);
    this.countChanged = whenChanged();
  }

  /** The winner at alpha 0, its best rival at alpha 1, and the alpha at which that rival overtakes it, or null. */
  contest(k) {
    this.countChanged([k], () => {
      const { byLabel, ranked } = this.scene.rank(twoSided(k, 1));
      const first = byLabel.reduce((best, one) => (one.top > best.top ? one : best));
      const second = ranked.find((one) => one !== first);
      const flip = second.score > first.score ? (first.top - second.top) / (second.low - first.low) : null;
      this.found = { labels: [first.label, second.label], flip };
    });
    return this.found;
  }

  reached({ k, alpha }) {
    return alpha >= (this.contest(k).flip ?? 0.95);
  }

  draw(state, revealed) {
    const { scene } = this;
    const [pooling, { labels, flip }] = [twoSided(state.k, state.alpha), this.contest(state.k)];
    const pair = labels.map((label) => ({ title: scene.classes[label], ...scene.maps[label].pool(pooling) }));
    const limit = extent(...labels.map((label) => scene.maps[label]));
    const leader = scene.maps.reduce(
      (best, map, label) => (map.pool(pooling).score > scene.maps[best].pool(pooling).score ? label : best),
      labels[0],
    );
    for (const slider of this.controls) slider.draw(scene, state);
    pair.forEach((one, i) => {
      const plate = this.plates[i];
      plate.describe(scene, one.title, `h+ ${signed(one.top, 1)} · h− ${signed(one.low, 1)}`);
      plate.evidence(scene.maps[labels[i]], pooling, limit);
      plate.figure.classList.toggle("winner", labels[i] === leader);
      plate.figure.title = sum(one);
    });
    this.race.draw(pair, state.alpha, flip, revealed);
    const [first, second] = pair.map((one) => one.title);
    const turning =
      flip === null ? `With k = ${state.k}, no α changes the winner.` : `The two swap at α = ${flip.toFixed(2)}.`;
    const third = labels.includes(leader) ? "" : ` Here ${scene.classes[leader]} is ahead of both.`;
    return {
      title: "Negative evidence can overturn the answer",
      idea: "Score = h+ + α × h−. A class's best regions (h+, solid outline) speak for it; its worst (h−, dotted) speak against it.",
      question: `At α = 0, “${first}” wins. From their h+ and h−, when will “${second}” overtake it?`,
      choices: ["Before α = 0.5", "From 0.5 to 1", "Never"],
      correct: flip === null ? 2 : flip < 0.5 ? 0 : 1,
      hint: "Raise α. Then see whether a larger k still flips.",
      answer: `${turning} At α = ${state.alpha.toFixed(2)}, ${verdict(...pair)}${third}`,
      links: [exploreLink(scene, scene.classes[leader], pooling, { tab: "compare" })],
    };
  }
}
