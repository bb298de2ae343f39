// "What if?": edit the photo, and Python runs the real model on it again.

import { addKeyboardCursor } from "../widgets/cursor.js";
import { chooser, el, percent, pushButton, rounded, setText, show, signed, whenChanged } from "../core/dom.js";
import { boxPath } from "../core/grid.js";
import { Picture, Figure } from "../widgets/picture.js";
import { Scene } from "../core/scene.js";

const PATCH_SHARE = 0.4;
const BRUSH_SHARE = 0.06;
const MAX_EDITS = 50;

/** Short, since the edits are part of the page's address. */
function placeOn(picture, event) {
  return picture.place(event).map((share) => rounded(share, 3));
}

/** What an edit and its control did to a score, from the numbers under the pictures. */
function outcome(name, scores, edits) {
  const [before, after, control] = scores;
  const moved = (score) => {
    const by = rounded(rounded(score) - rounded(before));
    return by ? `${by < 0 ? "lowers" : "raises"} it by ${signed(Math.abs(by))}` : "leaves it as it was";
  };
  const earlier = edits > 2 ? ` after ${edits - 1} edits` : edits > 1 ? " after the first edit" : "";
  const random = control === undefined ? "" : `; erasing as much at random ${moved(control)}`;
  return `${name} scored ${signed(before)}${earlier}. The ${edits > 1 ? "last " : ""}edit ${moved(after)}${random}.`;
}

export class WhatIf {
  constructor(change) {
    this.add = (edit) => this.view.edits.length < MAX_EDITS && change({ edits: [...this.view.edits, edit] });
    this.subplots = [new Figure(), new Figure(), new Figure()];
    this.sentence = el("p.sentence", { "data-testid": "what-if" });
    this.tool = chooser("Tool", { paint: "Paint", patch: "Paste" }, (tool) => change({ tool }));
    const erase = (side, title) => {
      const onclick = () => this.add({ kind: "erase", regions: this.erasable[side], grid: this.layout });
      return pushButton(title, onclick);
    };
    this.erasers = { plus: erase("plus", "Erase h+"), minus: erase("minus", "Erase h−") };
    this.undo = pushButton("Undo", () => change({ edits: this.view.edits.slice(0, -1) }));
    this.tools = el(".tools", {}, this.tool, this.erasers.plus, this.erasers.minus, this.undo);

    this.sources = el("select", { "aria-label": "The photo to paste from", onchange: () => change({}) });
    this.source = new Picture();
    this.taken = [0.5, 0.5];
    const take = (place) => {
      this.taken = place;
      change({});
    };
    this.source.frame.onpointerdown = (event) => take(placeOn(this.source, event));
    addKeyboardCursor(this.source.frame, "Pick a patch.", take);
    this.donor = el("figure.subplot", {}, this.source.node, el("figcaption", {}, el("b", {}, "Source"), this.sources));
    this.node = el(
      ".side-by-side",
      {},
      el(".subplots", {}, this.donor, ...this.subplots.map((subplot) => subplot.figure)),
      this.sentence,
    );
    this.resultChanged = whenChanged();
    this.galleryChanged = whenChanged();
    this.listen(this.subplots[1]);
  }

  listen(subplot) {
    let points = null;
    subplot.frame.classList.add("editable");
    const paste = (target) =>
      this.add({ kind: "patch", photo: this.sources.value, source: this.taken, target, size: PATCH_SHARE });
    const paint = (stroke) => this.add({ kind: "paint", points: stroke, radius: BRUSH_SHARE });
    addKeyboardCursor(subplot.frame, "Edit the photo.", (point) => {
      const place = point.map((share) => rounded(share, 3));
      return this.view.tool === "patch" ? paste(place) : paint([place]);
    });
    subplot.frame.onpointerdown = (event) => {
      if (this.view.tool === "patch") {
        paste(placeOn(subplot, event));
        return;
      }
      points = [placeOn(subplot, event)];
      subplot.frame.setPointerCapture(event.pointerId);
      const { width, height } = subplot.frame.getBoundingClientRect();
      subplot.frame.style.setProperty("--brush", `${2 * BRUSH_SHARE * Math.min(width, height)}px`);
    };
    subplot.frame.onpointermove = (event) => {
      if (!points || points.length >= 2000) return;
      points.push(placeOn(subplot, event));
      subplot.setPath("hover", `M${points.map((point) => point.join(" ")).join("L")}`);
    };
    subplot.frame.onpointerup = () => {
      if (points) paint(points);
      points = null;
    };
  }

  draw(/** @type {Frame} */ { scene, view, data, live }) {
    this.view = view;
    this.tool.press(view.tool);
    this.undo.disabled = !view.edits.length;
    this.subplots[1].frame.inert = !live;
    if (live) this.drawDonor(scene, view, data.gallery.photos);
    show(this.donor, view.tool === "patch");
    const trial = view.edits.length ? data.trial : null;
    this.resultChanged([scene, trial?.id], () => {
      this.results = [trial?.before, trial?.after, trial?.control].map((payload) => payload && new Scene(payload));
      this.subplots[1].setPath("hover", "");
    });
    const waiting = JSON.stringify(trial?.edits ?? []) !== JSON.stringify(view.edits);
    const [before, after, control] = this.results;
    const scenes = [before ?? scene, after ?? scene, ...(control ? [control] : [])];
    this.node.classList.toggle("waiting", waiting);
    show(this.subplots[2].figure, control);
    const titles = [before ? "Before the last edit" : "Before", "After", "The same area, at random"];
    const scores = scenes.map((one, i) => {
      const found = one.rank(view).byLabel[view.label];
      this.subplots[i].describe(one, titles[i], `${signed(found.score)} · ${percent(found.probability)}`);
      this.subplots[i].evidence(one.maps[view.label], view, scene.limit);
      return found.score;
    });
    this.drawErasers(scenes[1], view, waiting);
    const name = scene.classes[view.label] + (view.off.length ? ", with all its modalities," : "");
    const hint =
      view.tool === "paint"
        ? "Paint on “After”, or erase h+ or h−."
        : "Click “Source” to pick a patch, then “After” to paste it.";
    const said = after && !waiting ? outcome(name, scores, view.edits.length) : hint;
    setText(this.sentence, waiting ? (data.errorText ?? "Running the model again…") : said);
    return scene.limit;
  }

  /** The erasers take what is outlined on “After”, less what is gone already. */
  drawErasers(/** @type {Scene} */ scene, view, waiting) {
    this.layout = scene.grid.layout;
    const alike = view.edits.filter((edit) => JSON.stringify(edit.grid) === JSON.stringify(this.layout));
    const gone = new Set(alike.flatMap((edit) => edit.regions));
    const outlined = scene.maps[view.label].regions(view);
    this.erasable = {};
    for (const [side, button] of Object.entries(this.erasers)) {
      this.erasable[side] = outlined[side].filter((region) => !gone.has(region)).sort((a, b) => a - b);
      button.disabled = waiting || !this.erasable[side].length || view.edits.length >= MAX_EDITS;
      button.title = outlined[side].length && !this.erasable[side].length ? "All of it is erased already" : "";
    }
  }

  drawDonor(/** @type {Scene} */ scene, view, gallery) {
    this.galleryChanged([gallery.map((one) => one.id).join(), view.photo], () => {
      const others = gallery.filter((one) => one.id !== view.photo);
      show(this.tool, others.length);
      this.sources.replaceChildren(...others.map((one) => el("option", { value: one.id }, one.name)));
    });
    const chosen = gallery.find((one) => one.id === this.sources.value);
    if (!chosen) return;
    if (this.source.scene?.photo !== chosen.thumbnail) {
      this.source.setScene({ ...chosen, photo: chosen.thumbnail, colours: scene.colours }, chosen.name);
    }
    const half = [chosen.width, chosen.height].map(
      (length) => (PATCH_SHARE * Math.min(chosen.width, chosen.height)) / length / 2,
    );
    const [x, y] = this.taken.map((value, axis) => Math.min(Math.max(value, half[axis]), 1 - half[axis]));
    this.source.mark({ boxes: boxPath([x - half[0], y - half[1], x + half[0], y + half[1]]) });
  }
}
