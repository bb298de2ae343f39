// What was found: the count, threshold and strip of objects.

import { el, iconButton, setText, show } from "../core/dom.js";
import { ObjectStrip, visibleObjects, windowOn } from "../widgets/objects.js";
import { SLIDERS, Slider } from "../widgets/sliders.js";

export class Detections {
  constructor(change) {
    this.strip = new ObjectStrip((object) => {
      this.chosen = object === this.chosen ? null : object;
      change({ window: this.chosen && windowOn(this.scene, object) });
    });
    this.count = el("strong", { "data-testid": "count" });
    this.threshold = new Slider(SLIDERS.objectThreshold, change);
    this.steppers = [
      iconButton("Previous object", "‹", () => this.strip.step(-1)),
      iconButton("Next object", "›", () => this.strip.step(1)),
    ];
    this.summary = el(".summary", {}, this.count, ...this.steppers, this.threshold.node);
    this.node = el(".findings", {}, this.summary, this.strip.node);
  }

  draw(/** @type {Frame} */ { scene, view, mask, result, threshold }) {
    const objects = visibleObjects(mask, view);
    // By its place, since Python sends the objects anew when the verdict changes.
    const [x, y] = (view.window && this.chosen?.point) || [];
    this.chosen = objects.find(({ point }) => point[0] === x && point[1] === y) ?? null;
    this.scene = scene;
    const counted = Boolean(mask.sheet);
    const doubted = scene.peaks && !result.present.length;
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
