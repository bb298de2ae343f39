// Found objects: their outlines on a picture, and a strip of them that leads to each.

import { classColour } from "../core/colours.js";
import { decode, el, keepChildren, setAttribute, setPressed, setText, show } from "../core/dom.js";
import { boxPath } from "../core/grid.js";

const CARDS_BEYOND = 12; // drawn on each side of those in sight
const CONTEXT = 4; // a close look is this many times an object's size
const LEAST_CONTEXT_PX = 200;

/** The candidates of payload.py's `found` that reach a threshold, in the shape of a mask. */
export function aboveThreshold(/** @type {ObjectsPayload} */ found, threshold) {
  const objects = found?.objects.filter((one) => one.score >= threshold) ?? [];
  return { objects, present: [...new Set(objects.map((one) => one.label))], level: found?.level, sheet: found?.sheet };
}

export function visibleObjects(mask, { hidden }) {
  return mask.objects.filter((one) => !hidden.includes(one.label));
}

export function boxesOf(objects) {
  return objects.map((one) => boxPath(one.box)).join("");
}

/** Outlines are vectors, so they stay sharp at any zoom. */
export function paintObjects(picture, mask, view) {
  const shown = visibleObjects(mask, view);
  picture.layer([view.outline], 1, 1, (pixels) => pixels.fill(view.outline ? 0 : 110 << 24));
  const shapes = [...Map.groupBy(shown, (one) => one.label)].map(([label, objects]) => ({
    colour: classColour(picture.scene, label),
    path: objects.map((one) => one.outline).join(""),
    filled: !view.outline,
  }));
  picture.mark({ shapes, boxes: view.objects ? boxesOf(shown) : "" });
  picture.readout = null;
}

/** A window that shows an object with some of its surroundings. */
export function windowOn(/** @type {Scene} */ scene, { box }) {
  const size = [scene.width, scene.height];
  const half = size.map(
    (length, axis) => Math.max(CONTEXT * (box[axis + 2] - box[axis]), LEAST_CONTEXT_PX / length) / 2,
  );
  const around = [0, 1, 2, 3].map((i) => (box[i % 2] + box[(i % 2) + 2]) / 2 + (i < 2 ? -1 : 1) * half[i % 2]);
  return around.map((share) => Number(Math.min(Math.max(share, 0), 1).toFixed(6)));
}

/** Only the cards in sight exist, so that thousands of objects follow a threshold. */
export class ObjectStrip {
  constructor(choose) {
    this.choose = choose;
    this.left = 0;
    this.pitch = 70;
    this.cards = el(".cards");
    this.empty = el("p.note");
    const attributes = { role: "group", "aria-label": "Found objects", "data-testid": "objects" };
    this.node = el(".objects", { ...attributes, onscroll: () => this.scrolled() }, this.cards, this.empty);
    this.node.onkeydown = (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!step) return;
      event.preventDefault();
      this.step(step);
      this.cards.querySelector('[aria-pressed="true"]')?.focus({ preventScroll: true });
    };
  }

  /** `chosen` is one of `objects`, or nothing. `nothing` is said in place of an empty strip. */
  draw(/** @type {Scene} */ scene, objects, sheet, chosen, nothing) {
    if (sheet && sheet !== this.sheet) {
      this.sheet = sheet;
      URL.revokeObjectURL(this.address);
      // An address of a megabyte would be parsed again for each card.
      const bytes = decode(sheet.image, Uint8Array);
      this.address = URL.createObjectURL(new Blob([bytes], { type: "image/jpeg" }));
      this.node.style.setProperty("--sheet", `url(${this.address})`);
      this.node.style.setProperty("--columns", sheet.columns);
    }
    if (scene !== this.scene) this.left = this.node.scrollLeft = 0;
    if (this.left) this.left = this.node.scrollLeft; // hiding the strip rewinds it with no event
    this.scene = scene;
    this.objects = objects;
    this.chosen = chosen;
    this.cards.style.width = `calc(${objects.length} * var(--pitch))`; // a variable would restyle every card
    setText(this.empty, nothing);
    show(this.empty, !objects.length);
    this.drawCards();
  }

  /** Choose the next object, or the one before. */
  step(by) {
    const { objects, node } = this;
    const now = objects.indexOf(this.chosen);
    const next = now < 0 ? (by > 0 ? 0 : objects.length - 1) : (now + by + objects.length) % objects.length;
    if (!objects.length) return;
    this.measure();
    node.scrollLeft = (next + 0.5) * this.pitch - node.clientWidth / 2;
    this.left = node.scrollLeft;
    this.choose(objects[next]);
  }

  /** Not while a slider moves: reading a size lays the whole page out again. */
  measure() {
    this.pitch = this.cards.firstChild?.getBoundingClientRect().width || this.pitch;
  }

  scrolled() {
    this.measure();
    this.left = this.node.scrollLeft;
    this.drawCards();
  }

  drawCards() {
    const { scene, objects, sheet, pitch } = this;
    const first = Math.max(0, Math.floor(this.left / pitch) - CARDS_BEYOND);
    const visible = objects.slice(first, first + Math.ceil(screen.width / pitch) + 2 * CARDS_BEYOND);
    keepChildren(this.cards, visible.length, () => this.card()).forEach((card, i) => {
      const one = visible[i];
      setPressed(card, one === this.chosen);
      if (card.object === one && card.place === first + i) return;
      Object.assign(card, { object: one, place: first + i });
      const name = scene.classes[one.label];
      const score = one.score.toFixed(2);
      const column = one.cell % sheet.columns;
      const row = Math.floor(one.cell / sheet.columns);
      card.style.cssText = `--place:${first + i};--column:${column};--row:${row};--colour:${classColour(scene, one.label)}`;
      const facts = [`${name} ${first + i + 1}`, `score ${score}`, `${one.area.toLocaleString("en")} px²`];
      setAttribute(card, "title", facts.join(" · "));
      setAttribute(card, "aria-label", card.title);
      setText(card.lastChild, scene.classes.length > 1 ? `${score} ${name}` : score);
    });
  }

  card() {
    const card = el("button.object", { type: "button", onclick: () => this.choose(card.object) }, el("i"), el("span"));
    return card;
  }
}
