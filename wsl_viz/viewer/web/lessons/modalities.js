// Lesson 5: M maps whose mean is the class's map, and why M maps that are simply averaged in training end up as one.

import { meanCorrelation } from "../core/vectors.js";
import { el, percent, setText, signed } from "../core/dom.js";
import { TRENDS, exploreLink, extent, figureRow, scored, shareSlider, BestClassLesson, trend } from "./parts.js";
import { Modalities, ModalityMaps, paintModalities } from "../widgets/modalities.js";
import { Figure } from "../widgets/picture.js";
import { ClassMap } from "../core/pooling.js";
import { SLIDERS, Slider } from "../widgets/sliders.js";

const MOST_SHOWN_MAPS = 8;
const ALIKE_ABOVE = 0.95;
const PACKING_ERROR = 0.002; // the shares arrive as 16-bit numbers, which must not move a score's last decimal

function howTheyDiffer(correlation) {
  if (correlation === null) return "";
  const [kind, link] = correlation > ALIKE_ABOVE ? ["are much alike", "and"] : ["differ", "but"];
  return `The maps ${kind} (correlation ${signed(correlation)}), ${link} their mean is the same map. `;
}

export class ModalitiesLesson extends BestClassLesson {
  constructor({ scenes, modalities }, change) {
    super(scenes[0]);
    this.modalities = new Modalities(modalities, this.map);
    this.start = { maps: 1 };
    this.solution = { maps: 4 };
    this.controls = [new Slider({ ...SLIDERS.maps, range: () => [1, MOST_SHOWN_MAPS, 1] }, change)];
    this.subplots = [new Figure().hoverable(), new Figure().hoverable()];
    this.multiples = new ModalityMaps();
    this.scene.limit = this.limit; // the small maps share the scale of their mean, not that of all classes
    this.stage = el(".loose.parts", {}, figureRow(this.scene, this.subplots), this.multiples.node);
  }

  reached({ maps }) {
    return maps >= this.solution.maps;
  }

  draw(state) {
    const { scene, name, found, modalities } = this;
    const mean = modalities.without(state.maps, []);
    const pooled = mean.pool(scene.own).score;
    const score = Math.abs(pooled - found.score) < PACKING_ERROR ? found.score : pooled;
    this.controls[0].draw(scene, state);
    this.subplots[0].describe(scene, `M = ${state.maps}`, "a colour for each map");
    paintModalities(this.subplots[0], modalities, state.maps, []);
    this.subplots[1].describe(scene, "Their mean", scored(name, score));
    this.subplots[1].heat(mean.values, this.limit);
    this.multiples.draw(scene, modalities.split(state.maps));
    const correlation = modalities.correlations[state.maps - 1];
    return {
      title: "Modalities: one class, several maps",
      idea: `WILDCAT gives a class M maps, so that each can follow one part. They are averaged into one map before pooling.${this.caveat}`,
      question: `With one map, ${scored(name, found.score)}. Split it into four: what happens to the score?`,
      choices: TRENDS,
      correct: [trend(found.score, score)],
      hint: "Raise M, and watch both pictures.",
      answer: `With M = ${state.maps}, ${scored(name, score)}. ${howTheyDiffer(correlation)}Here M changes what you can see, not what the model decides.`,
      links: [exploreLink(scene, name, scene.own, { tab: "modalities", maps: state.maps })],
    };
  }
}

export class CollapseLesson extends BestClassLesson {
  constructor({ scenes, modalities }, change) {
    super(scenes[0]);
    this.layer = new Modalities(modalities, this.map).layer;
    this.trained = meanCorrelation(this.layer) ?? 1;
    this.start = { learnt: 0 };
    this.solution = { learnt: 1 };
    // The shared part soon swamps the rest, so the slider gives its first few per cent most of the room.
    this.share = (learnt) => learnt ** 4;
    const spec = shareSlider("learnt", "What training added", (learnt) => percent(this.share(learnt)));
    this.controls = [new Slider(spec, change)];
    this.subplots = this.layer.map(() => new Figure(96));
    this.correlation = el("b", { "data-testid": "correlation" });
    this.stage = el(
      ".beside.wide",
      {},
      figureRow(this.scene, this.subplots, Math.ceil(Math.sqrt(this.subplots.length))),
      el(".aside", {}, el("p.readout", {}, this.correlation, el("span", {}, "correlation between the maps"))),
    );
  }

  reached({ learnt }) {
    return learnt >= 0.9;
  }

  draw(state) {
    const { scene, name, map, layer, trained } = this;
    // Every map got the same updates, so a map less the mean of them all is what is left of its random start.
    const removed = 1 - this.share(state.learnt);
    const maps = layer.map((values) => values.map((value, region) => value - removed * map.values[region]));
    const limit = extent(...maps.map((values) => new ClassMap(values)));
    this.controls[0].draw(scene, state);
    this.subplots.forEach((subplot, m) => {
      subplot.describe(scene, `Map ${m + 1}`, "");
      subplot.heat(maps[m], limit);
    });
    setText(this.correlation, signed(meanCorrelation(maps) ?? 1, 4));
    const alike = trained > ALIKE_ABOVE;
    const cause = alike ? "so nothing pulls them apart" : "so they differ here only by their random starts";
    return {
      title: "Why averaged maps collapse",
      idea: `As published, the ${layer.length} maps of “${name}” start at random and are trained only through their average. Training moves each map along its gradient, the direction that most changes the error.${this.caveat}`,
      question:
        "At 0%, only what is left of those random starts shows. Add what training taught them: what does each map show?",
      choices: ["Something of its own", "The same thing"],
      correct: [alike ? 1 : 0],
      hint: "Drag to 100%, which is the trained layer.",
      answer: `Trained, they correlate at ${signed(trained, 4)}. An average hands every map the same gradient, ${cause}. The parts on the previous screen come from clustering the regions instead.`,
      links: [exploreLink(scene, name, scene.own, { tab: "modalities" })],
    };
  }
}
