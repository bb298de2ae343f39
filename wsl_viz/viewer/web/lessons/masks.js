// Lesson 6: a point and a mask from a class's map, and two ways in which they go wrong.

import { sum } from "../widgets/equation.js";
import { DOT, el, percent, signed, whenChanged } from "../core/dom.js";
import { coverage, exploreLink, extent, offZero, figureRow, scored, BestClassLesson } from "./parts.js";
import { MaskLegend, coarseMask, paintMask } from "../widgets/masks.js";
import { Legend, Figure } from "../widgets/picture.js";
import { scoreAt } from "../core/pooling.js";
import { Scene } from "../core/scene.js";
import { SLIDERS, Slider } from "../widgets/sliders.js";

const STRICT_THRESHOLD = 0.9;

export class MaskLesson extends BestClassLesson {
  constructor({ scenes }, change) {
    super(scenes[0]);
    this.start = { threshold: this.scene.thresholds.argmax };
    this.solution = { threshold: this.present ? STRICT_THRESHOLD : 0 };
    this.controls = [new Slider({ ...SLIDERS.threshold, title: "Background threshold" }, change)];
    this.subplots = [new Figure().hoverable(), new Figure()];
    const legend = new Legend();
    legend.draw(this.scene, this.limit);
    this.stage = el(
      this.present ? ".loose.no-tails" : ".loose.scale-only",
      {},
      figureRow(this.scene, this.subplots),
      legend.node,
    );
    this.coverages = [{ threshold: 0 }, this.start, this.solution].map((state) => coverage(this.mask(state)));
  }

  mask({ threshold }) {
    return coarseMask(this.scene, this.scene.maps, this.present ? [this.found.label] : [], threshold);
  }

  reached({ threshold }) {
    return this.present ? threshold >= STRICT_THRESHOLD : threshold <= 0.05;
  }

  draw(state) {
    const { scene, name, map, present } = this;
    const mask = this.mask(state);
    this.controls[0].draw(scene, state);
    this.subplots[0].describe(scene, present ? "The point" : "No point", `the ${present ? "peak" : "map"} of ${name}`);
    this.subplots[0].heat(map.values, this.limit);
    this.subplots[0].mark(present ? { points: `M${scene.grid.centre(map.order[0]).join(" ")}${DOT}` } : {});
    this.subplots[0].readout = (region) => signed(map.values[region]);
    this.subplots[1].describe(
      scene,
      present ? "The mask" : "No mask",
      present ? `covers ${percent(coverage(mask))}` : "",
    );
    paintMask(this.subplots[1], mask);
    return {
      title: "From scores to points and masks",
      idea: `A class's peak gives a point. Its mask is wherever its map beats a threshold, on a scale where the peak is 1.${this.caveat}`,
      ...(present ? this.shrinking() : this.nothingToOutline()),
      links: [exploreLink(scene, name, scene.own, { tab: "mask", threshold: state.threshold, level: "argmax" })],
    };
  }

  shrinking() {
    const [loose, usual, strict] = this.coverages;
    const kept = usual ? strict / usual : 0;
    const keptPercent = Math.round(kept * 100);
    return {
      question: `Raise the threshold from ${this.start.threshold} to ${STRICT_THRESHOLD}. How much of the mask is left?`,
      choices: ["Under a third", "In between", "Over two thirds"],
      correct: [keptPercent <= 33 ? 0 : keptPercent <= 66 ? 1 : 2],
      hint: "Raise it, then lower it to 0.",
      answer: `${percent(kept)} of it is left at ${STRICT_THRESHOLD}; at 0 it takes in ${percent(loose)} of the photo. A label rewards the most telling part, not the outline, so the threshold is a compromise. And a class has one peak, however many objects.`,
    };
  }

  nothingToOutline() {
    return {
      question: `Here ${scored(this.name, this.found.score)} and has no mask. Lower the threshold to 0: does it get one?`,
      choices: ["Yes", "No"],
      correct: [1],
      hint: "Lower it to 0. Then try a photo with an animal, a person or a vehicle in it.",
      answer:
        "Only a class that scores above zero gets a point and a mask. The threshold sets a mask's size, not whether there is one.",
    };
  }
}

/** What it means that h- kept a class's mask out, as far as it is known what is in the photo. */
function keptOut(name, { shows, lacks }) {
  if (shows.includes(name)) return "There really is one, so h− cost a true mask.";
  if (lacks.includes(name)) return "There is none in the photo: h− was keeping a false mask out.";
  return "Is there really one? If not, h− was keeping a false mask out; if so, h− cost a true one.";
}

export class GateLesson {
  constructor({ scenes, truth }, change) {
    const scene = new Scene(scenes[0]);
    const { ranked, present } = scene.rank(scene.own);
    const absent = ranked.filter((one) => !present.includes(one.label));
    this.scene = scene;
    this.truth = truth;
    this.doubtful = absent.reduce((best, one) => (one.top > best.top ? one : best), ranked.at(-1));
    this.start = { ...scene.own };
    this.solution = { alpha: 0 };
    this.controls = [new Slider(SLIDERS.alpha, change)];
    this.subplots = [new Figure().hoverable(), new Figure()];
    this.key = new MaskLegend();
    this.key.node.classList.add("mask-key");
    this.stage = el(".loose", {}, figureRow(scene, this.subplots), this.key.node);
    this.presentChanged = whenChanged();
  }

  reached({ alpha }) {
    return alpha <= 0.05 || scoreAt(this.doubtful, alpha) > 0;
  }

  draw(state) {
    const { scene } = this;
    const { label, top, low } = this.doubtful;
    const name = scene.classes[label];
    const map = scene.maps[label];
    const { byLabel, present } = scene.rank(state);
    this.controls[0].draw(scene, state);
    this.subplots[0].describe(scene, name, sum(byLabel[label]));
    this.subplots[0].evidence(map, state, extent(map));
    this.presentChanged([present.join()], () => {
      this.subplots[1].describe(scene, "The mask", "every class above zero");
      // The doubtful class gets the first and loudest colour, as its own may be a grey.
      const { distinct } = scene.colours;
      const colourOf = (_, c) => distinct[c === label ? 0 : 1 + (present.indexOf(c) % (distinct.length - 1))];
      paintMask(this.subplots[1], coarseMask(scene, scene.maps, present, scene.thresholds.argmax), { colourOf });
      this.key.draw(scene, { present, byLabel }, { colourOf });
    });
    return {
      title: "A mask is only as right as its score",
      idea: "Every map has a peak, even for a class that is not there. So only classes that score above zero get a mask.",
      question: `At α = ${scene.own.alpha}, “${name}” scores ${offZero(this.doubtful.score)} and has no mask. Without negative evidence, does it get one?`,
      choices: ["Yes", "No"],
      correct: [top > 0 ? 0 : 1],
      hint: "Lower α to 0.",
      answer:
        top > 0
          ? `Below α = ${offZero(top / -low)}, a whole ${name} mask appears at once. ${keptOut(name, this.truth)}`
          : `Even its best regions average ${offZero(top)}, so no α lets ${name} in. If there really is one, the mask misses all of it.`,
      links: [exploreLink(scene, name, state, { tab: "mask" })],
    };
  }
}
