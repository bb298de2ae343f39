// Lesson 3: each class's score is a line over alpha, and the ranking flips where two lines cross.

import { DOT, el, rounded, setText, show, signed, whenChanged } from "../core/dom.js";
import { exploreLink, extent, figureRow } from "./parts.js";
import { Figure } from "../widgets/picture.js";
import { crossing, scoreAt } from "../core/pooling.js";
import { Scene } from "../core/scene.js";
import { SLIDERS, Slider } from "../widgets/sliders.js";

const MOST_FLIP_REGIONS = 30;
const FLIP_GUESSES = [0.2, 0.5, 0.8];
const UNLIKE = " This photo is unlike anything the model learned, so no class is its answer: only their order is left.";
const BOTH_TAILS = {
  id: "k",
  title: "k regions that count",
  range: (scene) => [1, Math.min(MOST_FLIP_REGIONS, scene.count >> 1), 1],
  read: (state) => state.k,
  write: (k) => ({ k }),
  text: String,
};

function twoSided(k, alpha) {
  return { k_plus: k, k_minus: k, alpha };
}

/** Two classes' scores from alpha 0 to 1. The lines are drawn only as far as the learner has been. */
class ScoreLines {
  constructor() {
    this.lines = [el("path.first"), el("path.second")];
    this.dots = [el("path.first.dot"), el("path.second.dot")];
    this.cursor = el("path.cursor");
    this.crossing = el("path.crossing");
    const box = { viewBox: "0 0 1 1", preserveAspectRatio: "none", role: "img", "aria-label": "Score against alpha" };
    this.names = [el("span.first"), el("span.second")];
    this.mark = el("b.mark", { "data-testid": "flip" });
    const svg = el("svg", box, this.cursor, this.crossing, ...this.lines, ...this.dots);
    this.node = el(
      ".score-lines",
      {},
      el(".line-names", {}, ...this.names),
      el(".track", {}, svg, this.mark),
      el(".ticks", {}, ...["α = 0", "0.5", "1"].map((text) => el("span", {}, text))),
    );
  }

  draw(pair, alpha, flip, revealed) {
    const ends = pair.flatMap((one) => [scoreAt(one, 0), scoreAt(one, 1)]);
    const low = Math.min(...ends);
    const high = Math.max(...ends);
    const at = (one, x) => `${x} ${0.06 + (0.88 * (high - scoreAt(one, x))) / (high - low || 1)}`;
    pair.forEach((one, i) => {
      this.lines[i].setAttribute("d", `M${at(one, 0)}L${at(one, revealed ? 1 : alpha)}`);
      this.dots[i].setAttribute("d", `M${at(one, alpha)}${DOT}`);
      setText(this.names[i], one.title);
    });
    this.cursor.setAttribute("d", `M${alpha} 0V1`);
    const marked = revealed && flip !== null;
    this.crossing.setAttribute("d", marked ? `M${flip} 0V1` : "");
    show(this.mark, marked);
    if (!marked) return;
    setText(this.mark, `flips at α = ${flip.toFixed(2)}`);
    const crossesHigh = scoreAt(pair[0], flip) > (low + high) / 2; // the words keep clear of the lines
    const across = flip < 0.7 ? `left:${flip * 100}%` : `right:${(1 - flip) * 100}%`;
    this.mark.style.cssText = `${across};${crossesHigh ? "bottom" : "top"}:0`;
  }
}

/** Why the leader at alpha 0 keeps or loses its lead, in the numbers under the two pictures. */
function reasoning(pair, flip) {
  const [first, second] = pair;
  const lead = rounded(rounded(first.top) - rounded(second.top));
  const cost = rounded(rounded(second.low) - rounded(first.low));
  const start = `“${first.title}” starts ${lead ? signed(lead) : "a hair"} ahead on h+`;
  if (flip === null) {
    const harm = cost > 0 ? `only ${signed(cost)} worse` : second.low > first.low ? "hardly worse" : "no worse";
    return `${start}, and its h− is ${harm}, so it leads at every α up to 1.`;
  }
  // Rounded numbers do not divide exactly, and tiny ones not even roughly.
  const miss = Math.abs(rounded(lead / cost) - rounded(flip));
  const division = miss < 0.025 ? ` ${signed(lead)} ÷ ${signed(cost)} ${miss ? "≈" : "="}` : "";
  return `${start}, but its h− is ${cost ? signed(cost) : "a hair"} worse. The lead is gone at α =${division} ${flip.toFixed(2)}.`;
}

/** Whether the flip is for the better, where both classes are known to be in the photo or not. */
function correctnessSentence(pair, { shows, lacks }) {
  const [was, is] = pair.map((one) => one.title);
  if (lacks.includes(was) && shows.includes(is)) return " Here h− puts a wrong answer right.";
  return shows.includes(was) && lacks.includes(is) ? " Here h− spoils a right answer." : "";
}

/** Why a class that the model would never name can lead, if one does. `own` is its answer at its own setting. */
function fewRegions(k, [first, second], own) {
  if (own === first) return "";
  const regions = k === 1 ? "one region decides h+" : `${k} regions decide h+`;
  const answer = own === second ? "" : ` At its own setting, the model says “${own}”.`;
  return ` With k = ${k}, only ${regions}, so an odd class can lead by chance.${answer}`;
}

/** The indices of the choices nearest to a flip: two if it lies half-way, and the last if there is none. */
function nearestGuesses(flip) {
  if (flip === null) return [FLIP_GUESSES.length];
  const misses = FLIP_GUESSES.map((guess) => rounded(Math.abs(guess - rounded(flip))));
  return misses.flatMap((miss, i) => (miss === Math.min(...misses) ? [i] : []));
}

export class FlipLesson {
  constructor({ scenes, k, truth }, change) {
    this.scene = new Scene(scenes[0]);
    this.truth = truth;
    this.ownAnswer = this.scene.classes[this.scene.rank(this.scene.own).ranked[0].label];
    this.start = { k, alpha: 0 };
    this.solution = { alpha: 1 };
    this.controls = [new Slider(SLIDERS.alpha, change), new Slider(BOTH_TAILS, change)];
    this.subplots = [new Figure().hoverable(), new Figure().hoverable()];
    this.sums = this.subplots.map((subplot) => {
      const terms = { top: el("span.tail"), low: el("span.tail.against"), score: el("b") };
      subplot.caption.append(terms.top, " + α × ", terms.low, " = ", terms.score);
      return terms;
    });
    this.chart = new ScoreLines();
    this.stage = el(".loose.flip-stage", {}, figureRow(this.scene, this.subplots), this.chart.node);
    this.countChanged = whenChanged();
  }

  get heading() {
    return {
      title: "Negative evidence can overturn the answer",
      idea: "Score = h+ + α × h−. A class's best regions (h+, solid outline) count in full; α says how much its worst (h−, dotted) count.",
      hint: "Raise α. Then see what another k does.",
    };
  }

  /** The winner at alpha 0, its best rival at alpha 1, and the alpha at which that rival overtakes it, or null. */
  leadingPair(k) {
    this.countChanged([k], () => {
      const { byLabel, ranked } = this.scene.rank(twoSided(k, 1));
      const first = byLabel.reduce((best, one) => (scoreAt(one, 0) > scoreAt(best, 0) ? one : best));
      const second = ranked.find((one) => one !== first);
      const flip = second.score > first.score ? crossing(first, second) : null;
      this.found = { labels: [first.label, second.label], flip };
    });
    return this.found;
  }

  reached({ k, alpha }) {
    return alpha >= (this.leadingPair(k).flip ?? 0.95);
  }

  draw(state, revealed) {
    const { scene } = this;
    const pooling = twoSided(state.k, state.alpha);
    const { labels, flip } = this.leadingPair(state.k);
    const pair = labels.map((label) => ({ title: scene.classes[label], ...scene.maps[label].pool(pooling) }));
    const limit = extent(...labels.map((label) => scene.maps[label]));
    const scores = scene.maps.map((map) => map.pool(pooling).score);
    const leader = scores.indexOf(Math.max(...scores));
    for (const slider of this.controls) slider.draw(scene, state);
    pair.forEach((one, i) => {
      const subplot = this.subplots[i];
      subplot.setScene(scene, `The evidence for ${one.title}`);
      setText(subplot.title, one.title);
      for (const [term, node] of Object.entries(this.sums[i])) setText(node, signed(one[term]));
      subplot.evidence(scene.maps[labels[i]], pooling, limit);
      subplot.figure.classList.toggle("winner", labels[i] === leader && !scene.outOfDistribution);
    });
    this.chart.draw(pair, state.alpha, flip, revealed);
    const [first, second] = pair.map((one) => one.title);
    const third = labels.includes(leader) ? "" : ` At this α, “${scene.classes[leader]}” is ahead of both.`;
    return {
      ...this.heading,
      idea:
        this.heading.idea + (scene.outOfDistribution ? UNLIKE : fewRegions(state.k, [first, second], this.ownAnswer)),
      question: `At α = 0, “${first}” ${scene.outOfDistribution ? "is the least unlikely class" : "wins"}. Near which α, up to 1, will “${second}” overtake it?`,
      choices: [...FLIP_GUESSES.map(String), "Never"],
      correct: nearestGuesses(flip),
      answer: `${reasoning(pair, flip)}${flip === null ? "" : correctnessSentence(pair, this.truth)}${third}`,
      links: [exploreLink(scene, scene.classes[leader], pooling, { tab: "compare" })],
    };
  }
}

export class PracticeLesson extends FlipLesson {
  get heading() {
    return {
      title: "Your turn: work out the flip",
      idea: "Divide the leader's lead on h+ by how much worse its h− is. Unless that is between 0 and 1, there is no flip.",
      hint: "Work it out first. Then raise α to check.",
    };
  }
}
