// The audit's small shared pieces of text.

import { percent } from "../core/dom.js";

export function namesOf(imageSet, names) {
  return names.join(", ") || imageSet.nothing;
}

export function answerOf(imageSet, prediction) {
  return `${namesOf(imageSet, prediction.answer)} ${percent(prediction.probability)}`;
}

export function conceptTitle({ id, name }) {
  return name ? `concept ${id}: ${name}` : `concept ${id}`;
}

export function figureOf(value) {
  return `${Number(value.toFixed(1))}%`;
}
