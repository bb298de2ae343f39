// The mask of the level "sam": saying how it is coming on, and mending it by clicks.

import { el, pushButton, rounded, setText, show } from "../core/dom.js";
import { maskRecipe, recipeOf } from "../widgets/masks.js";
import { aboveThreshold } from "../widgets/objects.js";

const MOST_CLICKS = 50; // as in view.py
const CLICK_REACH_PX = 5; // a press that moves further is a drag

export class SamControls {
  /** `sendReport()` sends Python the view as it is. */
  constructor(picture, change, sendReport) {
    this.picture = picture;
    this.change = change;
    this.sendReport = sendReport;
    this.chosen = false;
    this.note = el("span.note", { role: "status", "data-testid": "sam-status" });
    this.fetch = pushButton("", () => this.askAgain());
    this.undo = pushButton("Undo", () => change({ clicks: this.view.clicks.slice(0, -1) }));
    this.node = el("span.tools.sharpening", {}, this.note, this.fetch, this.undo);
    picture.frame.addEventListener("pointerdown", (event) => {
      this.pressed = event;
    });
    picture.frame.addEventListener("click", (event) => this.click(event));
    // Two quick clicks mend twice, and do not zoom.
    picture.node.addEventListener("dblclick", (event) => this.clickable && event.stopPropagation(), true);
  }

  askAgain() {
    this.request = Date.now();
    this.sendReport();
  }

  /** The values of a change. Where SAM is at hand, the Mask tab opens on it until the visitor chooses a level. */
  amended(values, view, data) {
    this.chosen ||= "level" in values;
    const opens = values.tab === "mask" && view.level === "refined" && !this.chosen && data.sam?.offered;
    return opens ? { ...values, level: "sam" } : values;
  }

  /** SAM's mask, if it is the mask of what is on screen. */
  mask(view, /** @type {ViewerData} */ { samMask }, present) {
    if (view.level !== "sam" || !samMask || recipeOf(samMask) !== maskRecipe(view, present, "sam")) return null;
    return { ...aboveThreshold(samMask, 0), clicks: samMask.clicks };
  }

  click(event) {
    const { pressed, picture, view } = this;
    if (
      !this.clickable ||
      Math.hypot(event.clientX - pressed.clientX, event.clientY - pressed.clientY) > CLICK_REACH_PX
    )
      return;
    const place = picture.place(event).map((share) => rounded(share, 5));
    if (picture.scene.grid.sees(...place)) this.change({ clicks: [...view.clicks, [...place, view.label]] });
  }

  draw(/** @type {Frame} */ { scene, view, data, mask, live }) {
    const { megabytes, errorText, again, activity } = data.sam ?? {};
    const shown = live && view.tab === "mask" && view.level === "sam";
    const ready = mask.level === "sam";
    const full = view.clicks.length >= MOST_CLICKS;
    this.view = view;
    this.clickable = shown && ready && !full;
    this.picture.node.classList.toggle("clickable", this.clickable);
    show(this.node, shown);
    if (!shown) return;
    const hint = full
      ? `That is the limit of ${MOST_CLICKS} clicks.`
      : `Click to add a piece to “${scene.classes[view.label]}”, or to remove one.`;
    const settled = ready && `${mask.clicks}` === `${view.clicks}`;
    const download = megabytes && `SAM outlines each object. It is downloaded once, and is ${megabytes} MB.`;
    setText(this.note, errorText || download || (settled ? hint : (activity ?? "Sharpening the mask…")));
    this.note.classList.toggle("warning", Boolean(errorText));
    setText(this.fetch, again ? "Try again" : "Download it");
    show(this.fetch, again || megabytes);
    show(this.undo, view.clicks.length);
  }
}
