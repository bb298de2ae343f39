// What was found: the verdict of a model that may find nothing, and the count, threshold and strip of objects.

import { el, setText, show, signed } from "../core/dom.js";
import { ObjectStrip, visibleObjects, windowOn } from "../widgets/objects.js";
import { SLIDERS, Slider } from "../widgets/sliders.js";

export class Answer {
  constructor(change) {
    this.title = el("strong", { "data-testid": "answer" });
    this.reason = el("span.note");
    const look = { type: "button", "data-testid": "unfamiliar", onclick: () => change({ tab: "novelty" }) };
    this.unfamiliar = el("button.warning", look);
    this.node = el(".answer", {}, this.title, this.reason, this.unfamiliar);
  }

  draw(scene, { present, ranked }) {
    show(this.node, scene.finder);
    if (!scene.finder) return;
    const { normalClass, unfamiliar } = scene.finder;
    const [best, threshold] = [ranked[0].score, scene.threshold].map((score) => signed(score));
    const names = present.map((label) => scene.classes[label]).join(", ");
    const normal = normalClass ? `Reads as “${normalClass}”. ` : "";
    this.node.dataset.kind = names ? "found" : unfamiliar ? "unfamiliar" : "clean";
    setText(this.title, names ? `Found: ${names}` : unfamiliar ? "No known class found" : "Nothing found");
    setText(
      this.reason,
      `${names || unfamiliar ? "" : normal}The best score, ${best}, is ${names ? "above" : "not above"} ${threshold}.`,
    );
    // It has seen its own classes, though they too are unlike the normal images.
    setText(this.unfamiliar, `Unlike ${names ? "any normal image" : "anything I saw"}: show where`);
    show(this.unfamiliar, unfamiliar);
  }
}

export class Findings {
  constructor(change) {
    this.strip = new ObjectStrip((object) => {
      this.chosen = object === this.chosen ? null : object;
      change({ window: this.chosen && windowOn(this.scene, object) });
    });
    this.count = el("strong", { "data-testid": "count" });
    this.threshold = new Slider(SLIDERS.objectThreshold, change);
    const stepper = (title, sign, by) =>
      el("button", { type: "button", title, "aria-label": title, onclick: () => this.strip.step(by) }, sign);
    this.steppers = [stepper("Previous object", "‹", -1), stepper("Next object", "›", 1)];
    this.summary = el(".summary", {}, this.count, ...this.steppers, this.threshold.node);
    this.node = el(".findings", {}, this.summary, this.strip.node);
  }

  draw({ scene, view, mask, result, threshold }) {
    const objects = visibleObjects(mask, view);
    // By its place, since Python sends the objects anew when the verdict changes.
    const [x, y] = (view.window && this.chosen?.point) || [];
    this.chosen = objects.find(({ point }) => point[0] === x && point[1] === y) ?? null;
    this.scene = scene;
    const counted = Boolean(mask.sheet);
    const doubted = scene.finder && !result.present.length;
    const count = `${objects.length.toLocaleString("en")} ${doubted && objects.length ? "doubtful" : "found"}`;
    setText(this.count, counted ? count : "…");
    const counts = [...Map.groupBy(objects, (one) => scene.classes[one.label])];
    this.count.title = counts.map(([name, some]) => `${name}: ${some.length}`).join(", ");
    show(this.threshold.node, scene.peaks);
    if (scene.peaks) this.threshold.draw(scene, { threshold });
    for (const button of this.steppers) button.disabled = !objects.length;
    const nothing = scene.peaks ? "Nothing reaches this threshold." : "The mask is empty.";
    this.strip.draw(scene, objects, mask.sheet, this.chosen, counted ? nothing : "Finding the objects…");
  }
}
