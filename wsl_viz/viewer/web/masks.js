// Masks: the coarse one that follows a drag, and the refined one that Python sends after it.

import { el, keepChildren, setText } from "./dom.js";
import { boxPath, rgb } from "./picture.js";

const COARSE_SIDE = 160;

/** segmentation.py's "argmax" level. Value 0 is the background, and value i is `present[i - 1]`. */
export function coarseMask(scene, maps, present, threshold) {
  const values = new Uint8Array(COARSE_SIDE ** 2);
  const best = new Float32Array(values.length).fill(threshold);
  present.forEach((label, i) => {
    const map = maps[label];
    const mixed =
      scene.floor.lowest * map.lowest + (scene.floor.mean * map.sums.at(-1)) / scene.count + scene.floor.offset;
    const floor = map.peak > Math.max(mixed, 0) ? mixed : map.lowest;
    map.fine ??= scene.upsample(map.values, COARSE_SIDE).map((v) => (v - floor) / Math.max(map.peak - floor, 1e-12));
    for (let pixel = 0; pixel < values.length; pixel++) {
      if (map.fine[pixel] > best[pixel]) {
        best[pixel] = map.fine[pixel];
        values[pixel] = i + 1;
      }
    }
  });
  return { values, present, width: COARSE_SIDE, height: COARSE_SIDE, objects: [], level: "coarse" };
}

/** The fields of payload.py's `mask`, with its runs expanded. */
export function receivedMask(payload) {
  const values = new Uint8Array(payload.width * payload.height);
  payload.starts.forEach((start, run) => {
    values.fill(payload.runs[run], start, payload.starts[run + 1]);
  });
  return { ...payload, values };
}

function classColour(scene, label) {
  return scene.colours.distinct[label % scene.colours.distinct.length];
}

export function paintMask(picture, mask, { hidden = [], outline = false, objects = false } = {}) {
  const { scene } = picture;
  const { values, width, height } = mask;
  picture.layer([mask, hidden.join(), outline], width, height, (pixels) => {
    const [background, fill] = outline ? [0, 0] : [130 << 24, 190 << 24];
    const colours = mask.present.map((label) => {
      const [r, g, b] = rgb(classColour(scene, label));
      return hidden.includes(label) ? null : r | (g << 8) | (b << 16);
    });
    const reach = Math.ceil(Math.max(width, height) / 200);
    const differs = (i, other) => other >= 0 && other < values.length && values[other] !== values[i];
    for (let i = 0; i < values.length; i++) {
      const colour = colours[values[i] - 1] ?? null;
      if (colour === null) pixels[i] = background;
      else {
        const x = i % width;
        const across = (x >= reach && differs(i, i - reach)) || (x < width - reach && differs(i, i + reach));
        const edge = across || differs(i, i - reach * width) || differs(i, i + reach * width);
        pixels[i] = colour | (edge ? 255 << 24 : fill);
      }
    }
  });
  const shown = objects ? mask.objects.filter((one) => !hidden.includes(one.label)) : [];
  picture.mark({
    boxes: shown.map((one) => boxPath(one.box)).join(""),
    points: shown.map((one) => `M${one.point.join(" ")}h0`).join(""),
  });
  picture.readout = null;
}

/** The mask's classes in their colours. Each is a switch. */
export class MaskLegend {
  constructor(toggle) {
    this.toggle = toggle;
    this.chips = el("span.chips");
    this.note = el("span.note");
    this.node = el(".mask-legend", { "data-testid": "mask-legend" }, this.chips, this.note);
  }

  draw(scene, { present, byLabel }, hidden) {
    const chip = () => {
      const node = el("button.chip", { type: "button", title: "Show or hide", onclick: () => this.toggle(node.label) });
      return node;
    };
    keepChildren(this.chips, present.length, chip).forEach((node, i) => {
      node.label = present[i];
      node.ariaPressed = !hidden.includes(present[i]);
      node.style.setProperty("--colour", classColour(scene, present[i]));
      setText(node, scene.classes[present[i]]);
    });
    const unsure = !scene.multiLabel && byLabel[present[0]].probability < 0.5;
    setText(this.note, !present.length ? "No class is present." : unsure ? "The model is unsure." : "");
  }
}
