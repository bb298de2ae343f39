// Lesson 4: two heads on one network, trained without and with h-, with their masks and their measured scores.

import { chooser, el, percent, setText, signed, whenChanged } from "../core/dom.js";
import { coverage, exploreLink, extent, plateRow, subjectOf } from "./parts.js";
import { coarseMask, paintMask } from "../widgets/masks.js";
import { Plate } from "../widgets/picture.js";
import { Scene } from "../core/scene.js";
import { SLIDERS, Slider } from "../widgets/sliders.js";

const MEASURES = [
  { key: "map", title: "Naming", unit: "mAP" },
  { key: "localization_map", title: "Pointing", unit: "mAP" },
  { key: "miou", title: "Masks", unit: "mIoU" },
];
const TRAINED_WITH = ["max", "max + min"];

export class TrainingLesson {
  constructor({ scenes, measured, scoredOn }, change) {
    const { scene, found, name, caveat } = subjectOf(scenes[1]);
    Object.assign(this, { name, caveat, measured, label: found.label });
    this.scenes = [new Scene(scenes[0]), scene];
    this.start = { shown: "maps", threshold: scene.thresholds.argmax };
    this.solution = { shown: "masks" };
    const threshold = { ...SLIDERS.threshold, write: (value) => ({ threshold: value, shown: "masks" }) };
    this.controls = [
      chooser("Show", { maps: "Maps", masks: "Masks" }, (shown) => change({ shown })),
      new Slider(threshold, change),
    ];
    this.plates = [new Plate().hoverable(), new Plate().hoverable()];
    this.bars = MEASURES.map(() => TRAINED_WITH.map(() => el("span.bar", {}, el("i"), el("b"))));
    const row = ({ title, unit }, i) =>
      el(
        "tr",
        {},
        el("th", { scope: "row" }, title, el("small", {}, ` ${unit}`)),
        ...this.bars[i].map((bar) => el("td", {}, bar)),
      );
    const head = el("tr", {}, ...[scoredOn, ...TRAINED_WITH].map((text) => el("th", { scope: "col" }, text)));
    const table = el("table.measures", { "data-testid": "measures" }, head, ...MEASURES.map(row));
    this.stage = el(".loose", {}, plateRow(scene, this.plates), table);
    this.thresholdChanged = whenChanged();
  }

  reached({ shown }) {
    return shown === "masks";
  }

  draw(state, revealed) {
    const { scenes, label, name, measured } = this;
    this.controls[0].press(state.shown);
    this.controls[1].draw(scenes[1], state);
    this.thresholdChanged([state.threshold], () => {
      this.masks = scenes.map((scene) => coarseMask(scene, scene.maps, [label], state.threshold));
    });
    const covered = this.masks.map((mask) => percent(coverage(mask)));
    scenes.forEach((scene, i) => {
      const [plate, map] = [this.plates[i], scene.maps[label]];
      const caption = state.shown === "masks" ? `covers ${covered[i]}` : signed(map.pool(scene.own).score);
      plate.describe(scene, `Trained with ${TRAINED_WITH[i]}`, `${name} ${caption}`);
      if (state.shown === "masks") paintMask(plate, this.masks[i]);
      else plate.evidence(map, scene.own, extent(map));
    });
    MEASURES.forEach(({ key }, row) => {
      this.bars[row].forEach((bar, i) => {
        const known = (revealed || i === 0) && key in measured[i];
        bar.firstChild.style.width = `${known ? measured[i][key] : 0}%`;
        setText(bar.lastChild, known ? measured[i][key].toFixed(1) : "?");
      });
    });
    const gains = MEASURES.map(({ key }) => measured[1][key] - measured[0][key]);
    const listed = MEASURES.map(
      ({ title }, i) => `${title.toLowerCase()} ${gains[i] > 0 ? "+" : ""}${signed(gains[i], 1)}`,
    ).join(", ");
    return {
      title: "Why train with negative evidence",
      idea: `Two heads learnt from the same network and labels. Max corrects one region per photo; max + min also corrects the worst.${this.caveat}`,
      question: "Over many unseen photos, which score gains the most points from training with h−?",
      choices: MEASURES.map(({ title }) => title),
      correct: gains.indexOf(Math.max(...gains)),
      hint: "Switch to masks, and compare them at several thresholds.",
      answer: `With h−: ${listed}. In this photo the ${name} mask covers ${covered[0]} without it and ${covered[1]} with it.`,
      links: [exploreLink(scenes[1], name, scenes[1].own, { tab: "mask" })],
    };
  }
}
