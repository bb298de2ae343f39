// Masks: the coarse one that follows a drag, and the refined one that Python sends after it.

import { classColour, packedRgb } from "../core/colours.js";
import { DOT, el, keepChildren, setPressed, setText } from "../core/dom.js";
import { boxesOf, paintObjects } from "./objects.js";

const COARSE_SIDE = 160;
const NEARLY_WHOLE = 0.95; // of the image, as in segmentation.py

/** segmentation.py's "argmax" level. Value 0 is the background, and value i is `present[i - 1]`. */
export function coarseMask(/** @type {Scene} */ scene, maps, present, threshold) {
  const values = new Uint8Array(COARSE_SIDE ** 2);
  const best = new Float32Array(values.length).fill(threshold);
  present.forEach((label, i) => {
    const map = maps[label];
    const mixed =
      scene.floor.lowest * map.lowest + (scene.floor.mean * map.sums.at(-1)) / scene.count + scene.floor.offset;
    const floor = map.peak > Math.max(mixed, 0) ? mixed : map.lowest;
    const strength = (value) => (value - floor) / Math.max(map.peak - floor, 1e-12);
    map.fine ??= scene.grid.upsample(map.values.map(strength), COARSE_SIDE, COARSE_SIDE);
    claim(values, best, map.fine, i + 1);
  });
  return { values, present, width: COARSE_SIDE, height: COARSE_SIDE, objects: [], level: "coarse" };
}

function claim(values, best, strengths, value) {
  for (let pixel = 0; pixel < values.length; pixel++) {
    if (strengths[pixel] > best[pixel]) {
      best[pixel] = strengths[pixel];
      values[pixel] = value;
    }
  }
}

/** With its runs expanded. */
export function receivedMask(/** @type {MaskPayload} */ payload) {
  const values = new Uint8Array(payload.width * payload.height);
  payload.starts.forEach((start, run) => {
    values.fill(payload.runs[run], start, payload.starts[run + 1]);
  });
  return { ...payload, values };
}

/** Why a mask may not show where the class is, or "". */
export function maskWarning(/** @type {Scene} */ scene, mask) {
  mask.covered ??= mask.values ? mask.values.filter(Boolean).length / mask.values.length : 0;
  if (mask.covered > NEARLY_WHOLE)
    return "The mask covers nearly the whole image, so it does not show where the class is.";
  return scene.maskInDoubt ? "The model's labels did not show which part is the object." : "";
}

/** All that a mask of Python's depends on besides the maps, as text. */
export function recipeOf({ present, level, threshold, reduction }) {
  return JSON.stringify([present.toSorted((a, b) => a - b), level, threshold, reduction]);
}

/** The recipe of the mask that a view wants at this level. */
export function maskRecipe(view, present, level) {
  const reduction = view.off.length ? [view.label, view.maps, view.off] : null;
  return recipeOf({ present, level, threshold: view.threshold, reduction });
}

/** RGBA pixels of a mask, with each class's edge opaque. */
function maskPixels(/** @type {Scene} */ scene, { values, width, height, present }, hidden, outline, colourOf) {
  const [background, fill] = outline ? [0, 0] : [130 << 24, 190 << 24];
  const colours = Int32Array.from([-1, ...present], (label) =>
    label < 0 || hidden.includes(label) ? -1 : packedRgb(colourOf(scene, label)),
  );
  const pixels = new Uint32Array(values.length).fill(background);
  const reach = Math.ceil(Math.max(width, height) / 200);
  for (let y = 0, i = 0; y < height; y++) {
    const up = y >= reach ? reach * width : 0;
    const down = y < height - reach ? reach * width : 0;
    for (let x = 0; x < width; x++, i++) {
      const value = values[i];
      if (colours[value] < 0) continue;
      const across = (x >= reach && values[i - reach] !== value) || (x < width - reach && values[i + reach] !== value);
      const edge = across || values[i - up] !== value || values[i + down] !== value;
      pixels[i] = colours[value] | (edge ? 255 << 24 : fill);
    }
  }
  return pixels;
}

export function paintMask(
  picture,
  mask,
  { hidden = [], outline = false, objects = false, colourOf = classColour } = {},
) {
  if (!mask.values) return paintObjects(picture, mask, { hidden, outline, objects });
  const style = `${hidden}:${outline}`;
  picture.layer([mask, style], mask.width, mask.height, (pixels) => {
    // Kept with the mask: two pictures show it, and a drag can return to it.
    if (mask.painted?.style !== style)
      mask.painted = { style, pixels: maskPixels(picture.scene, mask, hidden, outline, colourOf) };
    pixels.set(mask.painted.pixels);
  });
  const shown = objects ? mask.objects.filter((one) => !hidden.includes(one.label)) : [];
  picture.mark({
    boxes: boxesOf(shown),
    points: shown.map((one) => `M${one.point.join(" ")}${DOT}`).join(""),
  });
  picture.readout = null;
}

/** The mask's classes in their colours. With `toggle(label)`, each is a switch. */
export class MaskLegend {
  constructor(toggle) {
    this.toggle = toggle;
    this.chips = el("span.chips");
    this.note = el("span.note");
    this.node = el(".mask-legend", { "data-testid": "mask-legend" }, this.chips, this.note);
  }

  draw(/** @type {Scene} */ scene, { present, byLabel }, { hidden = [], colourOf = classColour }, warning = "") {
    const chip = () => {
      if (!this.toggle) return el("span.chip");
      const node = el("button.chip", { type: "button", title: "Show or hide", onclick: () => this.toggle(node.label) });
      return node;
    };
    keepChildren(this.chips, present.length, chip).forEach((node, i) => {
      node.label = present[i];
      if (this.toggle) setPressed(node, !hidden.includes(present[i]));
      node.style.setProperty("--colour", colourOf(scene, present[i]));
      setText(node, scene.classes[present[i]]);
    });
    const unsure = !scene.multiLabel && present.length && byLabel[present[0]].probability < 0.5;
    const nothing = scene.peaks ? "Nothing found." : "No class is present.";
    setText(this.note, !present.length ? nothing : unsure ? "The model is unsure." : warning);
  }
}
