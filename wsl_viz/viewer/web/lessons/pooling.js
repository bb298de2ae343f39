// Lesson 2: max, top-k and average, on three small bags that can be edited and then on a photo.

import { Curve } from "../widgets/curve.js";
import { el, listed, percent, plural, rounded, setText, signed } from "../core/dom.js";
import { exploreLink, offZero, figureRow, scored, BestClassLesson } from "./parts.js";
import { Figure } from "../widgets/picture.js";
import { ClassMap } from "../core/pooling.js";
import { SLIDERS, Slider } from "../widgets/sliders.js";

const SMALL_BAGS = [
  { name: "A", story: "one glitch", values: [0, 1, 0, 0, 0, 0, 0, 9, 1, 0, 0, 0, 0, 0, 1, 0] },
  { name: "B", story: "a small object", values: [0, 0, 0, 0, 0, 7, 6, 0, 0, 6, 7, 0, 0, 0, 1, 0] },
  { name: "C", story: "a haze", values: [3, 2, 3, 3, 2, 3, 3, 2, 3, 3, 2, 3, 3, 2, 3, 3] },
];
const SMALL_SCENE = { count: 16 };
const CELL_LIMIT = 9;
const CELL_MOVES = { ArrowLeft: -1, ArrowRight: 1 };

function topK(k) {
  return { k_plus: k, k_minus: 0, alpha: 0 };
}

function poolingName(k, regions) {
  return k === 1 ? "max" : k === regions ? "average" : `top ${k}`;
}

const K_SLIDER = {
  ...SLIDERS.kPlus,
  title: "k best regions",
  text: (k, scene) => (k === 1 || k === scene.count ? `${k} · ${poolingName(k, scene.count)}` : String(k)),
};

/** The ks, in order, as words. */
function atWhichK(ks) {
  if (ks.length === SMALL_SCENE.count) return "at every k";
  const unbroken = ks.length > 2 && ks.at(-1) - ks[0] === ks.length - 1;
  return unbroken ? `from k = ${ks[0]} to ${ks.at(-1)}` : `only at k = ${listed(ks)}`;
}

/** What max, the average and the ks between do with the bags. `leaders` names, for each k, the bags that come first. */
function bagComparison(leaders) {
  const won = leaders.flatMap((names, i) => (names.join() === "B" ? [i + 1] : []));
  const [byMax, byAverage] = [1, SMALL_SCENE.count].map((k) => won.includes(k));
  const picks = (names) => `${names.length > 1 ? "ties" : "picks"} ${listed(names)}`;
  const max = `Max ${picks(leaders[0])}${byMax ? ", but" : ":"} one region decides, so it is fragile.`;
  const blurred = won.length && !byAverage ? ": every region counts, so B's lead is blurred away" : "";
  const right = [byMax, byAverage, won.some((k) => k > 1 && k < SMALL_SCENE.count), !won.length];
  return {
    choices: ["Max", "Average", "In between", "None"],
    correct: right.flatMap((is, i) => (is ? [i] : [])),
    answer: `${max} Average ${picks(leaders.at(-1))}${blurred}. B ${won.length ? `wins ${atWhichK(won)}` : "never wins"}.`,
  };
}

export class GridsLesson {
  constructor(_, change) {
    this.start = { k_plus: 1, bags: SMALL_BAGS.map((bag) => bag.values) };
    this.solution = { k_plus: SMALL_SCENE.count };
    this.typed = ["bags"];
    this.controls = [new Slider(K_SLIDER, change)];
    this.bags = SMALL_BAGS.map(({ name, values }, b) => {
      const cells = values.map((_, region) => {
        const edit = () => {
          const value = Math.max(-CELL_LIMIT, Math.min(CELL_LIMIT, cell.valueAsNumber || 0));
          change({ bags: this.values.with(b, this.values[b].with(region, value)) });
        };
        const cell = el("input", {
          type: "number",
          min: -CELL_LIMIT,
          max: CELL_LIMIT,
          step: "any",
          "aria-label": `Bag ${name}, row ${(region >> 2) + 1}, column ${(region % 4) + 1}`,
          tabindex: region ? -1 : 0,
          oninput: edit,
          onfocus: () => cell.select(),
          // A bag is one stop for Tab. Left and right walk through it, and up and down change the number.
          onkeydown: (event) => {
            if (!(event.key in CELL_MOVES)) return;
            event.preventDefault();
            cells.at((region + CELL_MOVES[event.key]) % cells.length).focus();
          },
          onblur: () => {
            cell.value = this.values[b][region];
          },
        });
        return cell;
      });
      const score = el("b", { "data-testid": `bag-${name}` });
      const note = el("span");
      const story = el("span");
      const title = el("p", {}, el("b", {}, name), " ", story);
      const node = el(".small-bag", {}, title, el(".cells", {}, ...cells), el("p.pooled", {}, note, score));
      return { node, cells, score, note, story };
    });
    this.strip = Array.from({ length: SMALL_SCENE.count }, () => el("span"));
    this.record = el(".record", {}, el("p.note", {}, "The winner at each k"), el(".winners", {}, ...this.strip));
    this.stage = el(".loose", {}, el(".small-bags", {}, ...this.bags.map((bag) => bag.node)), this.record);
  }

  reached({ k_plus }) {
    return k_plus > SMALL_SCENE.count * 0.75;
  }

  draw(state, revealed) {
    const { count } = SMALL_SCENE;
    const k = state.k_plus;
    this.values = state.bags;
    const maps = state.bags.map((values) => new ClassMap(Float32Array.from(values)));
    const leaders = this.strip.map((_, i) => {
      const scores = maps.map((map) => rounded(map.pool(topK(i + 1)).score));
      return SMALL_BAGS.filter((_, b) => scores[b] === Math.max(...scores)).map((bag) => bag.name);
    });
    const winners = leaders.map((names) => (names.length > 1 ? "=" : names[0]));
    this.controls[0].draw(SMALL_SCENE, state);
    maps.forEach((map, b) => {
      this.drawBag(b, map, k, winners[k - 1]);
    });
    this.strip.forEach((node, i) => {
      setText(node, revealed || i < k ? winners[i] : "?");
      node.className = `${node.textContent === "B" ? "wanted" : ""} ${i === k - 1 ? "now" : ""}`;
    });
    return {
      title: "Max, average, or in between",
      idea: "Pooling takes the mean of a bag's k best regions. With k = 1 that is the max; with all of them, the average.",
      question: "Suppose that only bag B holds the object. Which pooling puts it first?",
      hint: `Raise k to ${count}. Then type your own numbers into the bags.`,
      ...bagComparison(leaders),
    };
  }

  drawBag(b, map, k, winner) {
    const { node, cells, score, note, story } = this.bags[b];
    const { plus } = map.regions(topK(k));
    cells.forEach((cell, region) => {
      const value = this.values[b][region];
      if (!cell.matches(":focus")) cell.value = value; // or a lone minus sign could not be typed
      cell.style.setProperty("--strength", `${(Math.abs(value) / CELL_LIMIT) * 70}%`);
      cell.className = `${value < 0 ? "negative" : ""} ${plus.includes(region) ? "counted" : ""}`;
    });
    const untouched = SMALL_BAGS[b].values.every((value, region) => value === this.values[b][region]);
    setText(story, untouched ? SMALL_BAGS[b].story : "your numbers");
    setText(note, poolingName(k, SMALL_SCENE.count));
    setText(score, signed(map.pool(topK(k)).score));
    node.classList.toggle("winner", winner === SMALL_BAGS[b].name);
  }
}

/** Why the average says what it says. `lastYes` is the largest k whose score is above zero. */
function averageSentence(map, lastYes) {
  const above = map.positive;
  const count = map.values.length;
  if (!above) return "No region is above zero, so no k says yes.";
  if (above === count) return "Every region is above zero, so every k says yes.";
  const side = `${plural(above, "region")} (${percent(above / count)}) ${above === 1 ? "is" : "are"} above zero`;
  return lastYes === count
    ? `${side}, which is enough to outweigh the rest.`
    : `${side}, but beyond k = ${lastYes} the rest win the averageSentence.`;
}

export class PoolingLesson extends BestClassLesson {
  constructor({ scenes }, change) {
    super(scenes[0]);
    this.start = topK(1);
    this.solution = topK(this.scene.count);
    this.controls = [new Slider(K_SLIDER, change)];
    this.subplot = new Figure().hoverable();
    this.curve = new Curve();
    this.score = el("b", { "data-testid": "class-score" });
    this.reading = el("span");
    const side = el(".aside", {}, el("p.readout", {}, this.score, this.reading), this.curve.node);
    this.stage = el(".beside", {}, figureRow(this.scene, [this.subplot]), side);
    // The mean of the k best can only fall as k grows.
    this.lastYes = this.map.order.findLastIndex((_, i) => this.map.pool(topK(i + 1)).score > 0) + 1;
  }

  reached({ k_plus }) {
    return k_plus >= this.scene.count * 0.9;
  }

  draw(state) {
    const { scene, map, name, lastYes } = this;
    const { score } = map.pool(state);
    const average = map.pool(this.solution).score;
    this.controls[0].draw(scene, state);
    this.subplot.describe(scene, name, `${plural(state.k_plus, "region")} outlined`);
    this.subplot.evidence(map, state, this.limit);
    this.curve.draw(map, map.regions(state));
    setText(this.score, offZero(score));
    setText(this.reading, `${poolingName(state.k_plus, scene.count)}: ${score > 0 ? name : `no ${name}`}`);
    return {
      title: "The same choice on a real photo",
      idea: `A score above zero means “present”. Max stakes it on one region; the average mixes in all the others.${this.caveat}`,
      question: `With max, ${scored(name, map.peak)}. Average all ${plural(scene.count, "region")}: is it present then?`,
      choices: ["Yes", "No"],
      correct: [average > 0 ? 0 : 1],
      hint: "Raise k until every region counts.",
      answer: `On average ${scored(name, average)}. ${averageSentence(map, lastYes)}`,
      links: [exploreLink(scene, name, state)],
    };
  }
}
