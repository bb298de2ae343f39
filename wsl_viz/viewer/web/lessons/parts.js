// What several lessons share.

import { el, signed } from "../core/dom.js";
import { Scene } from "../core/scene.js";

export const TRENDS = ["It falls", "It stays the same", "It rises"];

/** The index in TRENDS of a change, as far as two decimals show it. */
export function trend(before, after) {
  return Math.abs(after - before) < 0.005 ? 1 : after < before ? 0 : 2;
}

/** A scene with its best class, which most lessons are about. */
export function subjectOf(payload) {
  const scene = new Scene(payload);
  const [found] = scene.rank(scene.own).ranked;
  const [name, map] = [scene.classes[found.label], scene.maps[found.label]];
  const caveat = found.score > 0 ? "" : ` None of the model's classes is in this photo; “${name}” comes closest.`;
  return { scene, found, name, map, caveat, limit: extent(map) };
}

/** The end of a colour scale that holds all of these maps. */
export function extent(...maps) {
  return Math.max(1e-6, ...maps.flatMap((map) => [map.peak, -map.lowest]));
}

export function plural(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

export function scored(name, score) {
  return `${name} scores ${signed(score)}`;
}

/** The share of a mask's pixels that belong to any class. */
export function coverage({ values }) {
  let inside = 0;
  for (let i = 0; i < values.length; i++) if (values[i]) inside++;
  return inside / values.length;
}

/** Plates side by side. The row is no taller than they need, so their captions stay beside them. */
export function plateRow(scene, plates, across = plates.length) {
  const row = el(".plate-row", {}, ...plates.map((plate) => plate.figure));
  row.style.cssText = `--ratio:${scene.width / scene.height};--across:${across};--down:${plates.length / across}`;
  return row;
}

export function exploreLink(scene, name, { k_plus, k_minus, alpha }, others = {}) {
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
