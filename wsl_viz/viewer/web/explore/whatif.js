// "What if?": edit the photo, and Python runs the real model on it again.

import { chooser, el, percent, setText, show, signed, whenChanged } from "../core/dom.js";
import { boxPath } from "../core/grid.js";
import { Picture, Plate } from "../widgets/picture.js";
import { Scene } from "../core/scene.js";

const PATCH_SHARE = 0.4;
const BRUSH_SHARE = 0.06;
const MAX_EDITS = 50;

export class WhatIf {
  constructor(change) {
    this.add = (edit) => this.view.edits.length < MAX_EDITS && change({ edits: [...this.view.edits, edit] });
    this.plates = [new Plate(), new Plate(), new Plate()];
    this.sentence = el("p.sentence", { "data-testid": "what-if" });
    this.tool = chooser("Tool", { paint: "Paint", patch: "Paste" }, (tool) => change({ tool }));
    const erase = (side, title) =>
      el("button", { type: "button", onclick: () => this.add({ kind: "erase", regions: this.regions[side] }) }, title);
    this.erasers = [erase("plus", "Erase h+"), erase("minus", "Erase h−")];
    this.undo = el(
      "button",
      { type: "button", onclick: () => change({ edits: this.view.edits.slice(0, -1) }) },
      "Undo",
    );
    this.tools = el(".tools", {}, this.tool, ...this.erasers, this.undo);

    this.sources = el("select", { "aria-label": "The photo to paste from", onchange: () => change({}) });
    this.source = new Picture();
    this.taken = [0.5, 0.5];
    this.source.frame.onpointerdown = (event) => {
      this.taken = this.source.place(event);
      change({});
    };
    this.donor = el("figure.plate", {}, this.source.node, el("figcaption", {}, this.sources));
    this.node = el(
      ".trio",
      {},
      el(".plates", {}, this.donor, ...this.plates.map((plate) => plate.figure)),
      this.sentence,
    );
    [this.resultChanged, this.galleryChanged] = [whenChanged(), whenChanged()];
    this.listen(this.plates[1]);
  }

  listen(plate) {
    let points = null;
    plate.frame.classList.add("editable");
    plate.frame.onpointerdown = (event) => {
      if (this.view.tool === "patch") {
        this.add({
          kind: "patch",
          photo: this.sources.value,
          source: this.taken,
          target: plate.place(event),
          size: PATCH_SHARE,
        });
        return;
      }
      points = [plate.place(event)];
      plate.frame.setPointerCapture(event.pointerId);
      const { width, height } = plate.frame.getBoundingClientRect();
      plate.frame.style.setProperty("--brush", `${2 * BRUSH_SHARE * Math.min(width, height)}px`);
    };
    plate.frame.onpointermove = (event) => {
      if (!points || points.length >= 2000) return;
      points.push(plate.place(event));
      plate.setPath("hover", `M${points.map((point) => point.join(" ")).join("L")}`);
    };
    plate.frame.onpointerup = () => {
      if (points) this.add({ kind: "paint", points, radius: BRUSH_SHARE });
      points = null;
    };
  }

  draw({ scene, view, regions, data }) {
    Object.assign(this, { view, regions });
    this.tool.press(view.tool);
    this.undo.disabled = !view.edits.length;
    this.erasers[1].disabled = !regions.minus.length;
    this.drawDonor(scene, view, data.gallery);
    this.resultChanged([data.edited?.after.id, view.edits.length === 0], () => {
      this.results = [data.edited?.after, data.edited?.control].map((payload) => payload && new Scene(payload));
      this.plates[1].setPath("hover", "");
    });
    const waiting = view.edits.length > 0 && data.edited?.count !== view.edits.length;
    const [after, control] = view.edits.length ? this.results : [];
    this.node.classList.toggle("waiting", waiting);
    show(this.plates[2].figure, control && view.tool === "paint");
    const titles = ["Before", "After", "The same area, at random"];
    const scores = [scene, after ?? scene, control ?? scene].map((one, i) => {
      const found = one.rank(view).byLabel[view.label];
      this.plates[i].describe(one, titles[i], `${signed(found.score)} · ${percent(found.probability)}`);
      this.plates[i].evidence(one.maps[view.label], view, scene.limit);
      return found.score;
    });
    const moved = (score) => `${score < scores[0] ? "lowers" : "raises"} it by ${signed(Math.abs(score - scores[0]))}`;
    const hint =
      view.tool === "paint"
        ? "Paint on the right-hand photo, or erase h+ or h−."
        : "Click the left photo to pick a patch, then the right one to paste it.";
    const outcome = `${scene.classes[view.label]} scored ${signed(scores[0])}. The edit ${moved(scores[1])}`;
    const random = control ? `; erasing as much at random ${moved(scores[2])}.` : ".";
    setText(this.sentence, waiting ? "Running the model again…" : after ? outcome + random : hint);
    return scene.limit;
  }

  drawDonor(scene, view, gallery) {
    show(this.donor, view.tool === "patch");
    this.galleryChanged([gallery.map((one) => one.id).join(), view.photo], () => {
      const others = gallery.filter((one) => one.id !== view.photo);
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
