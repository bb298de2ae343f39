// A bag of images as a contact sheet. Its regions are pooled together, and h+ and h− are marked where they fall.

import { el, setAttribute, setText, signed, whenChanged } from "../core/dom.js";
import { Grid } from "../core/grid.js";
import { ClassMap } from "../core/pooling.js";
import { Scene } from "../core/scene.js";
import { Picture } from "./picture.js";

export class ContactSheet {
  /** `open(image)`, if there is one, is called for a click on an image. */
  constructor(/** @type {BagPayload} */ payload, open = null) {
    this.scene = new Scene(payload.scene);
    this.owners = new Uint32Array(this.scene.grid.count);
    this.labelChanged = whenChanged();
    let end = 0;
    this.cells = payload.images.map((image, number) => {
      const grid = new Grid(image.grid);
      const picture = new Picture(64);
      const start = end;
      end += grid.count;
      this.owners.fill(number, start, end);
      picture.setScene({ ...image, grid, colours: this.scene.colours }, image.name);
      const [name, score, plus, minus] = ["name", "score", "plus", "minus"].map((kind) => el(`span.${kind}`));
      setText(name, image.name);
      const parts = [picture.node, el("span.line", {}, name, score), el("span.line.counts", {}, plus, minus)];
      const button = { type: "button", title: `Open ${image.name}`, onclick: () => open(number) };
      const node = open ? el("button.cell", button, ...parts) : el(".cell", {}, ...parts);
      return { grid, picture, start, end, node, score, plus, minus, evidence: 0 };
    });
    const [{ width, height }] = payload.images;
    const style = `--shape:${Math.min(2, Math.max(0.6, width / height))};--images:${this.cells.length}`;
    const attributes = { role: "group", "aria-label": "The bag's images", "data-testid": "sheet", style };
    this.node = el(".sheet", attributes, ...this.cells.map((cell) => cell.node));
  }

  /** Colour a class's map on one scale, and if `sorted` put the images with the most evidence first. */
  showClass(label, sorted = true) {
    this.labelChanged([label], () => {
      const { values, ascending, peak, lowest } = this.scene.maps[label];
      for (const cell of this.cells) {
        const own = values.subarray(cell.start, cell.end);
        cell.evidence = new ClassMap(own).pool(this.scene.own).score;
        cell.picture.tint({ values: own, ascending, peak, lowest }, this.scene.limit);
        setText(cell.score, signed(cell.evidence));
      }
      if (sorted) this.node.append(...this.cells.toSorted((a, b) => b.evidence - a.evidence).map((cell) => cell.node));
    });
  }

  /** Outline the bag's regions of h+ and h−. Returns how many images hold some of each. */
  mark(label, { plus, minus }) {
    const { values } = this.scene.maps[label];
    const found = this.cells.map(() => ({ plus: [], "plus-below": [], minus: [], "minus-above": [] }));
    const add = (region, kind) => found[this.owners[region]][kind].push(region - this.cells[this.owners[region]].start);
    for (const region of plus) add(region, values[region] > 0 ? "plus" : "plus-below");
    for (const region of minus) add(region, values[region] > 0 ? "minus-above" : "minus");
    const holding = { plus: 0, minus: 0 };
    this.cells.forEach((cell, number) => {
      const own = found[number];
      const outlines = Object.entries(own).map(([kind, regions]) => [kind, cell.grid.outline(regions)]);
      cell.picture.mark(Object.fromEntries(outlines));
      const best = own.plus.length + own["plus-below"].length;
      const worst = own.minus.length + own["minus-above"].length;
      setText(cell.plus, best ? `${best} in h+` : "");
      setText(cell.minus, worst ? `${worst} in h−` : "");
      setAttribute(cell.node, "data-speaks", String(own.plus.length > 0));
      holding.plus += Number(best > 0);
      holding.minus += Number(worst > 0);
    });
    return holding;
  }
}
