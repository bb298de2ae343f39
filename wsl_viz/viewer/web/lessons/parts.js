// What several lessons share.

import { el, rounded, signed } from "../core/dom.js";
import { Scene } from "../core/scene.js";

export const TRENDS = ["It falls", "It stays the same", "It rises"];

/** The index in TRENDS of a change, as far as two decimals show it. */
export function trend(before, after) {
  return 1 + Math.sign(rounded(after) - rounded(before));
}

/** A number whose side of zero matters, with more decimals if two would hide it. */
export function offZero(value) {
  return signed(value, value && !rounded(value) ? Math.ceil(-Math.log10(Math.abs(value))) : 2);
}

/** A scene with its best class, which most lessons are about. */
export class BestClassLesson {
  /** @param {ScenePayload} payload */
  constructor(payload) {
    this.scene = new Scene(payload);
    const { ranked, present } = this.scene.rank(this.scene.own);
    this.found = ranked[0];
    this.name = this.scene.classes[this.found.label];
    this.map = this.scene.maps[this.found.label];
    this.present = present.length > 0;
    this.caveat = this.present ? "" : ` The model finds none of its classes here; “${this.name}” comes closest.`;
    this.limit = extent(this.map);
  }
}

/** The end of a colour scale that holds all of these maps. */
export function extent(...maps) {
  return Math.max(1e-6, ...maps.flatMap((map) => [map.peak, -map.lowest]));
}

export function scored(name, score) {
  return `${name} scores ${offZero(score)}`;
}

/** The share of a mask's pixels that belong to any class. */
export function coverage({ values }) {
  let inside = 0;
  for (let i = 0; i < values.length; i++) if (values[i]) inside++;
  return inside / values.length;
}

/** Subplots side by side. The row is no taller than they need, so their captions stay beside them. */
export function figureRow(/** @type {Scene} */ scene, subplots, across = subplots.length) {
  const row = el(".subplot-row", {}, ...subplots.map((subplot) => subplot.figure));
  row.style.cssText = `--ratio:${scene.width / scene.height};--across:${across};--down:${subplots.length / across}`;
  return row;
}

export function exploreLink(/** @type {Scene} */ scene, name, { k_plus, k_minus, alpha }, others = {}) {
  const query = { model: scene.model, class: name, k_plus, k_minus, alpha, ...others };
  return { title: "Open in Explore", page: "Explore", query };
}

/** A slider from 0 to 1 over one field of the state. */
export function shareSlider(field, title, text) {
  return {
    id: field,
    title,
    text,
    range: () => [0, 1, 0.01],
    read: (state) => state[field],
    write: (value) => ({ [field]: value }),
  };
}
