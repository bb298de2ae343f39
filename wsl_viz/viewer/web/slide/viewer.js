// A slide in Explore. The sliders never wait for Python, which only reads the zoomed window from the pyramid.

import { el, pushButton, setText, show } from "../core/dom.js";
import { boxPath } from "../core/grid.js";
import { Scene } from "../core/scene.js";
import { Classes } from "../explore/classes.js";
import { Controls } from "../explore/controls.js";
import { Headline } from "../explore/headline.js";
import { Legend, Picture } from "../widgets/picture.js";
import { Patches, SlidePicture } from "./patches.js";

const SETTLING_MS = 150;
const CLEAR_WITHIN = 24; // patches across the picture
const SURROUNDING_PATCHES = 1.5; // on each side of one that is stepped to

export class SlideViewer {
  constructor(parent, data, report) {
    this.report = report;
    const change = (values, settled = true) => this.change(values, settled);
    this.headline = new Headline(change);
    this.classes = new Classes((label) => change({ label }));
    this.controls = new Controls(change, data);
    this.picture = new SlidePicture(0, (window, settled) => change({ window }, settled)).hoverable();
    this.picture.node.dataset.testid = "stage";
    this.overview = new Picture();
    this.overview.node.classList.add("overview");
    this.legend = new Legend();
    this.size = el("span.note", { "data-testid": "size-note" });
    this.steppers = Object.entries({ plus: "Next h+", minus: "Next h−" }).map(([side, title]) =>
      pushButton(title, () => this.stepTo(side)),
    );
    const { headline, classes, controls } = this;
    // A slide has no modalities. How much of it shows through the map matters more.
    controls.node.querySelector(".slider.maps").replaceWith(controls.opacity.node);
    for (const node of [controls.wholeMap, controls.wholeMap.previousSibling]) node.remove();
    const main = el(".main", {}, this.picture.node, this.overview.node);
    this.node = el(
      ".viewer.of-slide",
      { "data-testid": "slide-viewer" },
      el(".side", {}, headline.node, classes.node, controls.node),
      controls.drawer,
      el(".centre", {}, el(".bar", {}, this.size, this.legend.node), main, el(".tools", {}, ...this.steppers)),
    );
    parent.append(el(".wsl", {}, this.node));
    this.update(data);
    // How much is in view is known only once the picture has its room, which after a reload is later than the zoom.
    new ResizeObserver(() => this.draw()).observe(this.picture.node);
  }

  update(data) {
    this.data = data;
    if (data.scene.id !== this.scene?.id) {
      this.scene = Object.assign(new Scene(data.scene), { grid: new Patches(data.scene.patches) });
      this.view = data.view;
      this.visited = {};
    }
    this.draw();
  }

  change(values, settled) {
    if ("label" in values) this.visited = {};
    this.view = { ...this.view, ...values };
    this.draw();
    clearTimeout(this.pending);
    const sendReport = () => this.report({ scene: this.scene.id, view: this.view });
    if (settled) this.pending = setTimeout(sendReport, SETTLING_MS);
  }

  /** Zoom in on the patches of h+ or h− in turn, the strongest first. */
  stepTo(side) {
    const { scene, view, visited } = this;
    const { plus, minus } = scene.maps[view.label].regions(view);
    const patches = side === "plus" ? plus : minus.toReversed();
    visited[side] = ((visited[side] ?? -1) + 1) % patches.length;
    const margins = scene.grid.span.map((share) => SURROUNDING_PATCHES * share);
    const window = scene.grid
      .box(patches[visited[side]])
      .map((edge, i) => Math.min(Math.max(edge + (i < 2 ? -1 : 1) * margins[i % 2], 0), 1));
    this.change({ window }, true);
  }

  draw() {
    const { scene, view, data, picture } = this;
    const { maps } = scene;
    const result = scene.rank(view);
    const map = maps[view.label];
    const regions = map.regions(view);
    /** @type {any} */
    const frame = { scene, view, data, maps, map, regions, result };
    for (const part of [this.headline, this.classes, this.controls]) part.draw(frame);
    this.node.classList.toggle("unfolded", this.controls.unfolded);
    picture.setScene(scene, `${scene.name}, with the evidence for ${scene.classes[view.label]}`);
    picture.look(view.window);
    // Close up, the tissue matters more than its colour on the map.
    const visible = (picture.shown[2] - picture.shown[0]) / scene.grid.span[0];
    const fade = view.window ? Math.min(1, Math.max(0.25, visible / CLEAR_WITHIN)) : 1;
    this.node.style.setProperty("--opacity", view.opacity * fade);
    picture.sharpen(data.closeUp);
    picture.evidence(map, view, scene.limit, { points: "" });
    this.legend.draw(scene, scene.limit, picture.outlines);
    show(this.overview.node, view.window);
    this.overview.setScene(scene);
    this.overview.setPath("hover", boxPath(picture.shown));
    setText(this.size, data.scene.caption);
    this.steppers[1].disabled = !regions.minus.length;
  }
}
