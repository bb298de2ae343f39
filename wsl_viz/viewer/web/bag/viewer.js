// A bag of images in Explore: the answer, the classes and the sliders, beside its contact sheet.

import { el, percent, plural, setText, show } from "../core/dom.js";
import { Equation } from "../widgets/equation.js";
import { Legend } from "../widgets/picture.js";
import { Ranking } from "../widgets/ranking.js";
import { ContactSheet } from "../widgets/sheet.js";
import { poolingSliders, Slider, SLIDERS } from "../widgets/sliders.js";

const LISTED_CLASSES = 50;

export class BagViewer {
  constructor(parent, data, report) {
    this.report = report;
    const change = (values, settled) => this.change(values, settled);
    this.sliders = [...poolingSliders(change), new Slider(SLIDERS.opacity, change)];
    this.answer = el("span", { "data-testid": "answer" });
    this.why = el("p.why", { "data-testid": "why" });
    this.ranking = new Ranking((label) => change({ label }, true));
    this.equation = new Equation();
    this.calibration = el("p.note", { "data-testid": "calibration" });
    this.legend = new Legend();
    this.holder = el(".bag-holder");
    const reset = { type: "button", "data-testid": "reset", onclick: () => change(this.sheet.scene.own, true) };
    const foot = el(".foot", {}, this.calibration, el("button", reset, "Reset"));
    this.controls = el(".controls", {}, this.equation.node, ...this.sliders.map((slider) => slider.node), foot);
    const side = el(
      ".side",
      {},
      el(".headline", {}, el("h2", { "aria-live": "polite" }, this.answer), this.why),
      el(".classes", {}, el(".listed", {}, this.ranking.node)),
      this.controls,
    );
    const bar = el(
      ".bar",
      {},
      el("span.note", {}, "The image with the most evidence comes first. Click one to open it."),
    );
    bar.append(this.legend.node);
    parent.append(el(".wsl", {}, el(".viewer.of-bag", {}, side, el(".centre", {}, bar, this.holder))));
    this.update(data);
  }

  update({ bag, view }) {
    if (bag.scene.id === this.sheet?.scene.id) return;
    this.bag = bag;
    this.sheet = new ContactSheet(bag, (open) => this.sendReport(open));
    const { scene } = this.sheet;
    this.view = view ?? { ...scene.own, label: scene.rank(scene.own).ranked[0].label, opacity: 0.75 };
    this.holder.replaceChildren(this.sheet.node);
    this.draw();
  }

  change(values, settled) {
    this.view = { ...this.view, ...values };
    this.draw();
    if (settled) this.sendReport();
  }

  sendReport(open = null) {
    this.report({ scene: this.sheet.scene.id, view: this.view, open });
  }

  draw() {
    const { sheet, view } = this;
    const { scene } = sheet;
    const { byLabel, ranked, present } = scene.rank(view);
    const regions = scene.maps[view.label].regions(view);
    sheet.showClass(view.label);
    const holding = sheet.mark(view.label, regions);
    sheet.node.style.setProperty("--opacity", view.opacity);
    const [best] = ranked;
    const [name, chance] = present.length
      ? [scene.classes[best.label], best.probability]
      : [this.bag.nothing, 1 - best.probability];
    setText(this.answer, this.bag.estimate || `${name}, ${percent(chance)}`);
    // A number's interval holds only for the model's own pooling.
    for (const node of [this.controls, this.ranking.node]) show(node, !this.bag.estimate);
    const count = sheet.cells.length;
    const worst = regions.minus.length ? `, and its worst (h−) in ${holding.minus}` : "";
    const places = `For ${scene.classes[view.label]}, its best regions (h+) lie in ${holding.plus} of them${worst}.`;
    setText(this.why, `One answer for a bag of ${plural(count, "image")}. ${places}`);
    this.ranking.draw(scene, ranked.slice(0, LISTED_CLASSES), view.label);
    this.equation.draw(scene, view.label, byLabel[view.label], view, regions);
    for (const slider of this.sliders) slider.draw(scene, view);
    this.legend.draw(scene, scene.limit, {}, false);
    show(this.legend.keys.point, false);
    const own = scene.samePooling(scene.own, view);
    this.calibration.classList.toggle("warning", !own);
    const doubt = "Not its trained setting: percentages are uncalibrated.";
    setText(this.calibration, own ? "This is its trained setting." : doubt);
  }
}
