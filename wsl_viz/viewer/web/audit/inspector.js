// One image, large: its evidence for any class, and painting, relabelling and excluding.

import { chooser, el, setText, show, toggled } from "../core/dom.js";
import { aimWithKeys } from "../widgets/aim.js";
import { Overlay } from "./overlay.js";
import { answerOf, namesOf, picker, pushButton } from "./words.js";

const BRUSH = 0.04; // its radius, as a share of the image's longer side

export class Inspector {
  constructor(app) {
    this.app = app;
    this.overlay = new Overlay(256);
    [this.title, this.facts, this.hint, this.label] = [el("h2"), el("p"), el("p.note"), el("p")];
    this.shown = picker("Evidence for", (openedName) => app.change({ openedName }));
    this.brushes = chooser("Brush", { is: "", not: "" }, (brush) => {
      this.brush = brush === this.brush ? "" : brush;
      this.draw();
    });
    this.labels = picker("Label", (name) => {
      app.relabel(this.image, app.album.multiLabel ? toggled(app.labelsOf(this.image), name) : [name]);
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
    if (app.host) this.listenToBrush(this.overlay.frame);
  }

  draw() {
    const { album, findings, view, images, host } = this.app;
    this.image = images.get(view.opened);
    if (!this.image) return;
    const [verdict, labels] = [this.app.verdict(this.image), this.app.labelsOf(this.image)];
    this.name = view.openedName ?? verdict.best;
    const photo = host?.photo?.image === this.image.index ? host.photo.url : this.image.photo;
    this.overlay.showClass(album, this.image, verdict, this.name, photo);
    this.outline();
    setText(this.title, this.image.file);
    setText(this.facts, `Answer: ${answerOf(album, verdict)}`);
    setText(this.label, `Label: ${namesOf(album, labels)} · ${this.image.split}`);
    const names = [...new Set([...Object.keys(verdict.maps), ...(host ? album.classes : [])])];
    this.shown.offer(
      names.map((name) => [name, `Evidence for ${name}`]),
      this.name,
    );
    setText(this.brushes.children[0], `This is ${this.name}`);
    setText(this.brushes.children[1], `This is not ${this.name}`);
    this.brushes.press(this.brush);
    this.overlay.frame.classList.toggle("painting", Boolean(this.brush));
    const unmapped = Object.hasOwn(verdict.maps, this.name)
      ? ""
      : `Explore has the map of ${this.name} for this image.`;
    const painting = "Drag over the photo, or aim with the arrow keys and press Enter. The model then refits.";
    setText(this.hint, this.brush ? painting : unmapped);
    const titled = (name) => (album.multiLabel ? `${labels.includes(name) ? "Remove" : "Add"} ${name}` : name);
    const heading = album.multiLabel ? [["", "Add or remove a class"]] : [];
    this.labels.offer(
      [...heading, ...album.classes.map((name) => [name, titled(name)])],
      heading.length ? "" : labels[0],
    );
    setText(this.excluding, "Exclude this image");
    show(this.excluding, !findings.excluded.includes(this.image.index));
    if (!this.node.open) this.node.showModal();
  }

  /** What has been painted for this class, with the stroke in hand. */
  outline() {
    const own = this.app.wanted.corrections.filter(
      (one) => one.kind === "paint" && one.file === this.image.file && one.name === this.name,
    );
    const strokes = [...own, { shows: this.brush === "is", regions: [...(this.stroke ?? [])] }];
    const path = (shows) => {
      const regions = strokes.flatMap((one) => (one.shows === shows ? one.regions : []));
      return this.overlay.scene.grid.outline(regions);
    };
    this.overlay.mark({ plus: path(true), minus: path(false) });
  }

  listenToBrush(frame) {
    frame.onpointerdown = (event) => {
      if (!this.brush) return;
      frame.setPointerCapture(event.pointerId);
      [this.stroke, this.last] = [new Set(), this.overlay.place(event)];
      frame.onpointermove(event);
    };
    frame.onpointermove = (event) => {
      if (!this.stroke) return;
      const [from, to] = [this.last, this.overlay.place(event)];
      const steps = Math.ceil(Math.hypot(to[0] - from[0], to[1] - from[1]) / (BRUSH / 2)) || 1;
      for (let step = 1; step <= steps; step++) this.dab(from.map((at, axis) => at + ((to[axis] - at) * step) / steps));
      this.last = to;
      this.outline();
    };
    frame.onlostpointercapture = () => this.endStroke();
    aimWithKeys(frame, "The photo to paint on, once a brush is chosen.", (point) => {
      if (!this.brush) return;
      this.stroke = new Set();
      this.dab(point);
      this.endStroke();
    });
  }

  endStroke() {
    const regions = [...this.stroke].sort((a, b) => a - b);
    this.stroke = null;
    this.app.correct({ kind: "paint", file: this.image.file, name: this.name, shows: this.brush === "is", regions });
  }

  dab([x, y]) {
    const { grid, width, height } = this.overlay.scene;
    const reach = BRUSH * Math.max(width, height);
    this.stroke.add(grid.regionAt(x, y));
    for (let region = 0; region < grid.count; region++) {
      const [across, down] = grid.centre(region);
      if (Math.hypot((across - x) * width, (down - y) * height) <= reach) this.stroke.add(region);
    }
  }
}
