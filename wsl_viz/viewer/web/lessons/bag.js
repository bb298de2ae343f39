// Lesson 1: the photo's regions leave their places and line up by score, and the class's score does not notice.

import { colourise } from "../core/colours.js";
import { el, percent, plural, signed } from "../core/dom.js";
import { TRENDS, exploreLink, figureRow, scored, shareSlider, BestClassLesson, trend } from "./parts.js";
import { Legend, Figure } from "../widgets/picture.js";
import { ClassMap } from "../core/pooling.js";
import { Slider } from "../widgets/sliders.js";

const SHEET_SIDE = 448;

function sortingSentence({ scene, map, name, present }) {
  const above = map.positive;
  if (!above) return `No region is above zero, so nothing here speaks for ${name}.`;
  if (above === scene.count) return "Every region is above zero, so none is singled out.";
  const leaders = `the ${plural(above, "region")} above zero (${percent(above / scene.count)}) to the front`;
  return present
    ? `Yet sorting brings ${leaders}, picked out with no box to learn from.`
    : `Sorting brings ${leaders}, but that is too little for the model to say ${name}.`;
}

export class BagLesson extends BestClassLesson {
  constructor({ scenes }, change) {
    super(scenes[0]);
    this.inOrder = new ClassMap(this.map.ascending.toReversed(), this.map.offset).pool(this.scene.own).score;
    this.start = { sorted: 0 };
    this.solution = { sorted: 1 };
    this.controls = [new Slider(shareSlider("sorted", "Sort the regions", percent), change)];
    this.subplots = [new Figure(), new Figure()];
    this.legend = new Legend();
    this.legend.draw(this.scene, this.limit);
    this.stage = el(".loose.scale-only", {}, figureRow(this.scene, this.subplots), this.legend.node);
    const { lengths } = this.scene.grid;
    this.tile = Math.ceil(SHEET_SIDE / Math.max(...lengths));
    /** @type {[number, number]} */
    this.size = [lengths[0] * this.tile, lengths[1] * this.tile];
    const photo = el("img", { src: this.scene.photo });
    photo.onload = () => {
      const context = new OffscreenCanvas(...this.size).getContext("2d");
      context.imageSmoothingQuality = "high";
      context.drawImage(photo, 0, 0, ...this.size);
      this.pixels = new Uint32Array(context.getImageData(0, 0, ...this.size).data.buffer);
      this.drawTiles(this.sorted);
    };
  }

  reached({ sorted }) {
    return sorted >= 0.9;
  }

  /** Call `paint(region, from, to, width)` for each row of pixels of each tile, best region last and so on top. */
  eachRow(sorted, paint) {
    const { tile, scene, map } = this;
    const [stride] = this.size;
    const corner = (place) => scene.grid.cell(place).map((at) => at * tile);
    for (let rank = scene.count - 1; rank >= 0; rank--) {
      const region = map.order[rank];
      const [x0, y0] = corner(region);
      const [x1, y1] = corner(rank);
      const to = Math.round(y0 + (y1 - y0) * sorted) * stride + Math.round(x0 + (x1 - x0) * sorted);
      // A pixel is left clear between tiles, which draws the grid.
      for (let row = 0; row < tile - 1; row++) paint(region, (y0 + row) * stride + x0, to + row * stride, tile - 1);
    }
  }

  drawTiles(sorted) {
    const { size, pixels, map, limit } = this;
    const [regions, scores] = this.subplots;
    this.sorted = sorted;
    regions.layer([sorted, pixels], ...size, (sheet) => {
      if (!pixels) return;
      this.eachRow(sorted, (_, from, to, width) => {
        for (let x = 0; x < width; x++) sheet[to + x] = pixels[from + x];
      });
    });
    const colours = new Uint32Array(map.values.length);
    colourise(colours, map.values, limit, scores.table);
    scores.layer([sorted], ...size, (sheet) => {
      this.eachRow(sorted, (region, _, to, width) => {
        for (let x = 0; x < width; x++) sheet[to + x] = colours[region] | (255 << 24);
      });
    });
  }

  draw(state) {
    const { scene, name, found } = this;
    this.controls[0].draw(scene, state);
    this.subplots[0].describe(scene, plural(scene.count, "region"), `${scene.grid.columns} × ${scene.grid.rows}`);
    this.subplots[1].describe(scene, `Each one's score for ${name}`, `together: ${signed(found.score)}`);
    this.drawTiles(state.sorted);
    return {
      title: "An image is a bag of regions",
      idea: `This model learned from labels such as “${name}”, never from boxes. It scores every region, then pools those scores into one.${this.caveat}`,
      question: `The photo scores ${signed(found.score)} for ${name}. Move the scored regions out of their places: what happens to that score?`,
      choices: TRENDS,
      correct: [trend(found.score, this.inOrder)],
      hint: "Drag all the way, to line them up from best to worst.",
      answer: `Sorted, ${scored(name, this.inOrder)}: pooling ignores where a region is. ${sortingSentence(this)}`,
      links: [exploreLink(scene, name, scene.own)],
    };
  }
}
