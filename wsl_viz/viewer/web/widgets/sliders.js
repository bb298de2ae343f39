// The sliders. `change(values, settled)` is called at every step of a drag, and once more when it ends.

import { el, percent, setAttribute, setText } from "../core/dom.js";
import { countOf } from "../core/pooling.js";

function twoDecimals(value) {
  return value.toFixed(2);
}

function regionSlider(field, id, title, min) {
  return {
    id,
    title,
    range: (scene) => [min, scene.count, 1],
    read: (view, scene) => countOf(view[field], scene.count),
    write: (value) => ({ [field]: value }),
    text: (value, scene) => `${value.toLocaleString("en")} of ${scene.count.toLocaleString("en")}`,
  };
}

function plainSlider(field, title, range, text, also = {}) {
  return {
    id: field,
    title,
    range,
    text,
    read: (view) => view[field],
    write: (value) => ({ [field]: value, ...also }),
  };
}

export const SLIDERS = {
  kPlus: regionSlider("k_plus", "k-plus", "k+ best regions", 1),
  kMinus: regionSlider("k_minus", "k-minus", "k− worst regions", 0),
  alpha: plainSlider("alpha", "α weight of h−", (_, view) => [0, Math.max(1, view.alpha), 0.01], twoDecimals),
  maps: plainSlider("maps", "M modalities", () => [1, 16, 1], String, { off: [] }),
  opacity: plainSlider("opacity", "Overlay", () => [0, 1, 0.05], percent),
  beta: {
    id: "beta",
    title: "β sharpness",
    range: () => [-2, 2, 0.05],
    read: (view) => Math.log10(view.beta ?? 1),
    write: (value) => ({ beta: Number((10 ** value).toPrecision(3)) }),
    text: (value) => String(Number((10 ** value).toPrecision(3))),
  },
  threshold: {
    ...plainSlider("threshold", "Background", () => [0, 1, 0.01], twoDecimals),
    read: (view, scene) => view.threshold ?? scene.thresholds[view.level],
  },
  objectThreshold: {
    ...plainSlider("threshold", "Threshold", () => [0, 1, 0.01], twoDecimals),
    id: "object-threshold",
  },
};

export class Slider {
  constructor(spec, change) {
    this.spec = spec;
    this.value = el("span.value", { "aria-hidden": "true" });
    this.input = el("input", {
      type: "range",
      "data-testid": spec.id,
      "aria-label": spec.title,
      oninput: () => change(spec.write(this.input.valueAsNumber), false),
      onchange: () => change({}, true),
    });
    // A narrow layout shows only the first two words.
    const [, name, detail] = spec.title.match(/^(\S+ ?\S*)(.*)$/);
    const title = el("span", {}, name, el("span.detail", {}, detail));
    this.node = el(`label.slider.${spec.id}`, {}, title, this.value, this.input);
  }

  draw(scene, view) {
    const [min, max, step] = this.spec.range(scene, view).map(String);
    const value = this.spec.read(view, scene);
    // The range never shrinks under a drag, or the thumb would run away from the pointer.
    if (this.scene !== scene || Number(max) > Number(this.input.max)) Object.assign(this.input, { min, max, step });
    this.scene = scene;
    if (this.input.valueAsNumber !== value) this.input.value = value;
    setText(this.value, this.spec.text(value, scene));
    setAttribute(this.input, "aria-valuetext", this.value.textContent);
  }
}

/** k+, k− and α, with the longer titles that Explore has room for. */
export function poolingSliders(change) {
  return [
    new Slider({ ...SLIDERS.kPlus, title: "k+ best regions that count" }, change),
    new Slider({ ...SLIDERS.kMinus, title: "k− worst regions that count" }, change),
    new Slider({ ...SLIDERS.alpha, title: "α weight of the worst regions" }, change),
  ];
}
