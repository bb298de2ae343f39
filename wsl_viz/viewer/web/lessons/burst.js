// Lesson 1: several images with one label are one larger bag, and its best regions find the frames that matter.

import { el, plural, show, signed } from "../core/dom.js";
import { ClassMap } from "../core/pooling.js";
import { ContactSheet } from "../widgets/sheet.js";
import { Slider } from "../widgets/sliders.js";
import { TRENDS, scored, trend } from "./parts.js";

const BEST = { k_plus: 60, k_minus: 0, alpha: 0 };

export class BurstLesson {
  constructor({ bag, name, showing, credit }, change) {
    this.sheet = new ContactSheet(bag);
    this.name = name;
    this.label = this.sheet.scene.classes.indexOf(name);
    this.showing = showing;
    const count = bag.images.length;
    this.start = { frames: showing };
    this.solution = { frames: count };
    const frames = {
      id: "frames",
      title: "Frames in the burst",
      text: String,
      range: () => [showing, count, 1],
      read: (state) => state.frames,
      write: (value) => ({ frames: value }),
    };
    this.controls = [new Slider(frames, change)];
    this.stage = el(".loose.burst", {}, this.sheet.node, el("p.note", {}, credit));
    this.sheet.showClass(this.label, false);
  }

  reached({ frames }) {
    return frames === this.solution.frames;
  }

  /** The class's map over the first frames. */
  over(frames) {
    return new ClassMap(this.sheet.scene.maps[this.label].values.subarray(0, this.sheet.cells[frames - 1].end));
  }

  draw(state) {
    const { sheet, name, showing } = this;
    const count = sheet.cells.length;
    const [before, after] = [showing, count].map((frames) => this.over(frames).pool(BEST).score);
    const holding = sheet.mark(this.label, this.over(count).regions(BEST)).plus;
    sheet.mark(this.label, this.over(state.frames).regions(BEST));
    for (const [number, cell] of sheet.cells.entries()) {
      cell.node.style.visibility = number < state.frames ? "" : "hidden";
      show(cell.score, false);
    }
    this.controls[0].draw(sheet.scene, state);
    return {
      title: "A burst is a larger bag",
      idea: "One label often covers many images: a camera trap's burst, a patient's slices, a slide. All their regions go into one bag.",
      question: `The ${BEST.k_plus} best regions of these ${showing} frames average ${signed(before)} for ${name}. Add ${count - showing} frames with no ${name}: what happens to that score?`,
      choices: TRENDS,
      correct: [trend(before, after)],
      hint: "Drag all the way, to add the empty frames.",
      answer: `With all ${count}, ${scored(name, after)}, and its best regions lie in ${plural(holding, "frame")}. Training on the bag learns from those. Giving every frame the label would teach the empty ones as “${name}” too.`,
      links: [],
    };
  }
}
