// The mask of the level "sam": saying how it is coming on, and mending it by clicks.

import { el, rounded, setText, show } from "../core/dom.js";
import { maskRecipe, recipeOf } from "../widgets/masks.js";
import { reaching } from "../widgets/objects.js";

const MOST_CLICKS = 50; // as in view.py
const CLICK_REACH_PX = 5; // a press that moves further is a drag

export class Sharpening {
  /** `tell()` sends Python the view as it is. */
  constructor(picture, change, tell) {
    Object.assign(this, { picture, change, tell });
    this.note = el("span.note", { role: "status", "data-testid": "sam-status" });
    this.fetch = el("button", { type: "button", onclick: () => this.askAgain() });
    this.undo = el(
      "button",
      { type: "button", onclick: () => change({ clicks: this.view.clicks.slice(0, -1) }) },
      "Undo",
    );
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
    this.tell();
  }

  /** The values of a change. Where SAM is at hand, the Mask tab opens on it until the visitor chooses a level. */
  amended(values, view, data) {
    this.chosen ||= "level" in values;
    const opens = values.tab === "mask" && view.level === "refined" && !this.chosen && data.sam?.offered;
    return opens ? { ...values, level: "sam" } : values;
  }

  /** SAM's mask, if it is the mask of what is on screen. */
  mask(view, { sharp }, present) {
    if (view.level !== "sam" || !sharp || recipeOf(sharp) !== maskRecipe(view, present, "sam")) return null;
    return { ...reaching(sharp, 0), clicks: sharp.clicks };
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

  draw({ scene, view, data, mask, live }) {
    const [{ megabytes, fault, again, doing }, shown] = [
      data.sam ?? {},
      live && view.tab === "mask" && view.level === "sam",
    ];
    const [ready, full] = [mask.level === "sam", view.clicks.length >= MOST_CLICKS];
    this.view = view;
    this.clickable = shown && ready && !full;
    this.picture.node.classList.toggle("mendable", this.clickable);
    show(this.node, shown);
    if (!shown) return;
    const hint = full
      ? `That is the limit of ${MOST_CLICKS} clicks.`
      : `Click to add a piece to “${scene.classes[view.label]}”, or to remove one.`;
    const settled = ready && `${mask.clicks}` === `${view.clicks}`;
    const download = megabytes && `SAM outlines each object. It is downloaded once, and is ${megabytes} MB.`;
    setText(this.note, fault || download || (settled ? hint : (doing ?? "Sharpening the mask…")));
    this.note.classList.toggle("warning", Boolean(fault));
    setText(this.fetch, again ? "Try again" : "Download it");
    show(this.fetch, again || megabytes);
    show(this.undo, view.clicks.length);
  }
}
