// The four sliders under the sum that they change, and a drawer with the other settings.

import { Curve } from "../widgets/curve.js";
import { checkbox, chooser, el, pushButton, setAttribute, setText, show } from "../core/dom.js";
import { Equation } from "../widgets/equation.js";
import { poolingSliders, Slider, SLIDERS } from "../widgets/sliders.js";

export class Controls {
  constructor(change, { presets, presetTitles }) {
    this.choices = presets;
    this.unfolded = false;
    const { maps, beta, opacity } = SLIDERS;
    // M changes only the parts, so moving it brings them on screen.
    const split = (values, settled) =>
      change(this.view.tab === "evidence" && values.maps ? { ...values, tab: "modalities" } : values, settled);
    this.main = [...poolingSliders(change), new Slider({ ...maps, title: "M parts to tell apart" }, split)];
    this.beta = new Slider(beta, change);
    this.opacity = new Slider(opacity, change);
    this.equation = new Equation();
    this.presets = chooser("Published settings", presetTitles, (name) => change(presets[name]));
    this.wholeMap = checkbox("Colour the whole map", (whole_map) => change({ whole_map }));
    this.curve = new Curve();
    this.calibration = el("p.note", { "data-testid": "calibration" });
    const reset = () => change({ ...this.scene.own, maps: this.scene.ownMaps, off: [], threshold: null });
    const unfold = () => {
      this.unfolded = !this.unfolded;
      change({}, false);
    };
    this.more = pushButton("More settings", unfold, ".more");
    this.node = el(
      ".controls",
      {},
      this.equation.node,
      ...this.main.map((slider) => slider.node),
      el(
        ".foot",
        {},
        this.calibration,
        el(
          "button",
          { type: "button", title: "To the model's own setting", "data-testid": "reset", onclick: reset },
          "Reset",
        ),
        this.more,
      ),
    );
    this.drawer = el(
      ".drawer",
      { role: "group", "aria-label": "More settings" },
      el("h3", {}, "Published settings"),
      this.presets,
      this.beta.node,
      el("h3", {}, "Colours on the photo"),
      this.opacity.node,
      this.wholeMap,
      el("h3", {}, "Every region's score"),
      this.curve.node,
    );
  }

  draw(/** @type {Frame} */ { scene, view, map, regions, result, reduced }) {
    this.scene = scene;
    this.view = view;
    this.equation.draw(scene, view.label, result.byLabel[view.label], view, regions);
    for (const slider of [...this.main, this.beta, this.opacity]) slider.draw(scene, view);
    this.drawCalibration(scene, scene.samePooling(scene.own, view) && !reduced && !scene.scope);
    setAttribute(this.more, "aria-expanded", String(this.unfolded));
    show(this.drawer, this.unfolded);
    if (!this.unfolded) return;
    show(this.beta.node, view.beta);
    this.presets.press(Object.keys(this.choices).find((name) => scene.samePooling(this.choices[name], view)));
    this.wholeMap.input.checked = view.whole_map;
    this.curve.draw(map, regions);
  }

  drawCalibration(/** @type {Scene} */ scene, own) {
    const setting = scene.typed ? "the setting made for words" : "its trained setting";
    const doubt = `Not ${scene.scope ? "its own input size" : setting}: percentages are uncalibrated.`;
    this.calibration.classList.toggle("warning", !own);
    setText(this.calibration, own ? `This is ${setting}.` : doubt);
  }
}
