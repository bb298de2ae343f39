// One image, large: its evidence for any class, and painting, relabelling and excluding.

import { chooser, el, picker, pushButton, setText, show, toggled } from "../core/dom.js";
import { listenForPointing } from "../widgets/pointing.js";
import { Overlay } from "./overlay.js";
import { answerOf, namesOf } from "./text.js";

const BRUSH = 0.04; // its radius, as a share of the image's longer side

export class Inspector {
  constructor(app) {
    this.app = app;
    this.overlay = new Overlay(256);
    this.title = el("h2");
    this.facts = el("p");
    this.hint = el("p.note");
    this.label = el("p");
    this.shown = picker("Evidence for", (openedName) => app.change({ openedName }));
    this.brushes = chooser("Brush", { is: "", not: "" }, (brush) => {
      this.brush = brush === this.brush ? "" : brush;
      this.draw();
    });
    this.labels = picker("Label", (name) => {
      app.relabel(this.image, app.imageSet.multiLabel ? toggled(app.labelsOf(this.image), name) : [name]);
    });
    this.excluding = pushButton("", () => app.exclude(this.image));
    const tools = [
      el("h3", {}, "Paint"),
      this.brushes,
      el("h3", {}, "Label"),
      this.labels,
      this.excluding,
      pushButton("Open in Explore", () => app.explore(this.image, this.name), ".apart"),
    ];
    const close = pushButton("Close", () => this.node.close(), ".close");
    const side = el(".tools", {}, close, this.title, this.facts, this.label, this.shown, ...(app.host ? tools : []));
    close.autofocus = true;
    this.node = el(
      "dialog.inspector",
      { "aria-label": "One image" },
      el(".stage", {}, this.overlay.node, this.hint),
      side,
    );
    this.node.onclose = () => {
      this.brush = "";
      app.change({ opened: null });
    };
    if (!app.host) return;
    listenForPointing(this.overlay, "The photo to paint on, once a brush is chosen.", {
      shows: () => (this.brush ? this.brush === "is" : null),
      moving: (gesture) => this.outline(gesture ? [this.strokeOf(gesture)] : []),
      done: (gesture) =>
        app.correct({ kind: "paint", file: this.image.file, name: this.name, ...this.strokeOf(gesture) }),
    });
  }

  draw() {
    const { imageSet, findings, view, images, host } = this.app;
    this.image = images.get(view.opened);
    if (!this.image) return;
    const prediction = this.app.prediction(this.image);
    const labels = this.app.labelsOf(this.image);
    this.name = view.openedName ?? prediction.best;
    const photo = host?.photo?.image === this.image.index ? host.photo.url : this.image.photo;
    this.overlay.showClass(imageSet, this.image, prediction, this.name, photo);
    this.outline();
    setText(this.title, this.image.file);
    setText(this.facts, `Answer: ${answerOf(imageSet, prediction)}`);
    setText(this.label, `Label: ${namesOf(imageSet, labels)} · ${this.image.split}`);
    const names = [...new Set([...Object.keys(prediction.maps), ...(host ? imageSet.classes : [])])];
    this.shown.offer(
      names.map((name) => [name, `Evidence for ${name}`]),
      this.name,
    );
    setText(this.brushes.children[0], `This is ${this.name}`);
    setText(this.brushes.children[1], `This is not ${this.name}`);
    this.brushes.press(this.brush);
    this.overlay.frame.classList.toggle("painting", Boolean(this.brush));
    const unmapped = Object.hasOwn(prediction.maps, this.name)
      ? ""
      : `Explore has the map of ${this.name} for this image.`;
    const painting = "Drag over the photo, or aim with the arrow keys and press Enter. The model then refits.";
    const shaded = findings.hasMuted ? "The model ignores any regions that are shaded." : "";
    setText(this.hint, this.brush ? painting : unmapped || shaded);
    const titled = (name) => (imageSet.multiLabel ? `${labels.includes(name) ? "Remove" : "Add"} ${name}` : name);
    const heading = imageSet.multiLabel ? [["", "Add or remove a class"]] : [];
    this.labels.offer(
      [...heading, ...imageSet.classes.map((name) => [name, titled(name)])],
      heading.length ? "" : labels[0],
    );
    setText(this.excluding, `Exclude this ${imageSet.kind}`);
    show(this.excluding, !findings.excluded.includes(this.image.index));
    if (!this.node.open) this.node.showModal();
  }

  /** What has been painted for this class, with the stroke in hand. */
  outline(unfinished = []) {
    const own = this.app.history.corrections.filter(
      (one) => one.kind === "paint" && one.file === this.image.file && one.name === this.name,
    );
    const strokes = [...own, ...unfinished];
    const path = (shows) => {
      const regions = strokes.flatMap((one) => (one.shows === shows ? one.regions : []));
      return this.overlay.scene.grid.outline(regions);
    };
    this.overlay.mark({ plus: path(true), minus: path(false) });
  }

  /** The regions whose centres lie within the brush of a gesture's path. */
  strokeOf({ path, shows }) {
    const { grid, width, height } = this.overlay.scene;
    const regions = new Set();
    const reach = BRUSH * Math.max(width, height);
    const dab = ([x, y]) => {
      regions.add(grid.regionAt(x, y));
      for (let region = 0; region < grid.count; region++) {
        const [across, down] = grid.centre(region);
        if (Math.hypot((across - x) * width, (down - y) * height) <= reach) regions.add(region);
      }
    };
    let from = path[0];
    dab(from);
    for (const to of path) {
      const steps = Math.floor(Math.hypot(to[0] - from[0], to[1] - from[1]) / (BRUSH / 4));
      for (let step = 1; step <= steps; step++) dab(from.map((at, axis) => at + ((to[axis] - at) * step) / steps));
      if (steps) from = to;
    }
    return { shows, regions: [...regions].sort((a, b) => a - b) };
  }
}
