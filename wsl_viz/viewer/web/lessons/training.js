// Lesson 4: two heads on one network, trained without and with h-, with their masks and their measured scores.

import { chooser, el, percent, setText, signed, whenChanged } from "../core/dom.js";
import { coverage, exploreLink, extent, offZero, figureRow, BestClassLesson } from "./parts.js";
import { coarseMask, paintMask } from "../widgets/masks.js";
import { Figure } from "../widgets/picture.js";
import { SLIDERS, Slider } from "../widgets/sliders.js";

const MEASURES = [
  { key: "map", title: "Classification", unit: "mAP" },
  { key: "localization_map", title: "Localisation", unit: "mAP" },
  { key: "miou", title: "Masks", unit: "mIoU" },
];
const UNITS =
  "mAP (mean average precision) is 100 if every photo of a class ranks above all the others. For localisation, the peak must also lie on the object. mIoU (mean intersection over union) is the masks' overlap with the true ones.";
const TRAINED_WITH = ["max", "max + min"];

/** What the two heads make of this photo. A head that does not find the class draws no mask. */
function bothMasks(name, finds, covered) {
  if (finds.every(Boolean))
    return `In this photo the ${name} mask covers ${covered[0]} without it and ${covered[1]} with it.`;
  const only = finds.indexOf(true);
  if (only < 0) return "Neither head finds any of its classes in this photo, so there are no masks to compare.";
  return `In this photo only the head trained with ${TRAINED_WITH[only]} says ${name}, and its mask covers ${covered[only]}.`;
}

export class TrainingLesson {
  constructor({ scenes, measured, scoredOn }, change) {
    const subjects = scenes.map((one) => new BestClassLesson(one));
    const { scene, found, name } = subjects.findLast((one) => one.present) ?? subjects[1];
    this.name = name;
    this.measured = measured;
    this.label = found.label;
    this.scenes = subjects.map((one) => one.scene);
    this.finds = this.scenes.map((one) => one.rank(one.own).present.includes(found.label));
    this.start = { shown: "maps", threshold: scene.thresholds.argmax };
    this.solution = { shown: "masks" };
    const threshold = { ...SLIDERS.threshold, write: (value) => ({ threshold: value, shown: "masks" }) };
    this.controls = [
      chooser("Show", { maps: "Maps", masks: "Masks" }, (shown) => change({ shown })),
      new Slider(threshold, change),
    ];
    this.subplots = [new Figure().hoverable(), new Figure().hoverable()];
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
    this.stage = el(".loose", {}, figureRow(scene, this.subplots), table, el("p.note", {}, UNITS));
    this.thresholdChanged = whenChanged();
  }

  reached({ shown }) {
    return shown === "masks";
  }

  draw(state, revealed) {
    const { scenes, label, name, measured, finds } = this;
    this.controls[0].press(state.shown);
    this.controls[1].draw(scenes[1], state);
    this.thresholdChanged([state.threshold], () => {
      this.masks = scenes.map((scene, i) => coarseMask(scene, scene.maps, finds[i] ? [label] : [], state.threshold));
    });
    const covered = this.masks.map((mask) => percent(coverage(mask)));
    scenes.forEach((scene, i) => {
      const subplot = this.subplots[i];
      const map = scene.maps[label];
      const mask = finds[i] ? `covers ${covered[i]}` : "has no mask";
      const caption = state.shown === "masks" ? mask : offZero(map.pool(scene.own).score);
      subplot.describe(scene, `Trained with ${TRAINED_WITH[i]}`, `${name} ${caption}`);
      if (state.shown === "masks") paintMask(subplot, this.masks[i]);
      else subplot.evidence(map, scene.own, extent(map));
    });
    MEASURES.forEach(({ key }, row) => {
      this.bars[row].forEach((bar, i) => {
        const known = (revealed || i === 0) && key in measured[i];
        bar.firstChild.style.width = `${known ? measured[i][key] : 0}%`;
        setText(bar.lastChild, known ? measured[i][key].toFixed(1) : "?");
      });
    });
    const gains = MEASURES.map(({ key }) => measured[1][key] - measured[0][key]);
    const changes = MEASURES.map(
      ({ title }, i) => `${title.toLowerCase()} ${gains[i] > 0 ? "+" : ""}${signed(gains[i], 1)}`,
    ).join(", ");
    return {
      title: "Why train with negative evidence",
      idea: "A head is the last layer of a model, which scores each region. These two learned from the same network and labels. With max, training corrects only a class's best region. With max + min, it also corrects the worst.",
      question: "Over many unseen photos, which score gains the most from training with h−?",
      choices: MEASURES.map(({ title }) => title),
      correct: [gains.indexOf(Math.max(...gains))],
      hint: finds.every(Boolean) ? "Switch to masks, and compare them at several thresholds." : "Switch to masks.",
      answer: `With h−: ${changes}. ${bothMasks(name, finds, covered)}`,
      links: [exploreLink(scenes[1], name, scenes[1].own, { tab: "mask" })],
    };
  }
}
