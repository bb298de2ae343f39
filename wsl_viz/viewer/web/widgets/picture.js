// A photo with one coloured layer and vector marks over it. It fills its parent without changing shape.

import { colourise, heatTable } from "../core/colours.js";
import { el, setAttribute, setText, show, signed, whenChanged } from "../core/dom.js";
import { boxPath } from "../core/grid.js";

const MARKS = ["grid", "minus", "plus", "boxes", "points", "hover"]; // the last is on top

export class Picture {
  constructor(detail = 128) {
    this.detail = detail;
    this.image = el("img", { draggable: "false", alt: "" });
    this.canvas = el("canvas");
    this.tip = el(".tip", { hidden: "" });
    this.frame = el(".frame", {}, this.image, this.canvas);
    this.node = el(".picture", {}, this.frame);
    this.layerChanged = whenChanged();
  }

  setScene(scene, alt = "") {
    if (scene !== this.scene) {
      this.scene = scene;
      this.table = heatTable(scene.colours.diverging);
      this.image.src = scene.photo;
      this.node.style.setProperty("--ratio", scene.width / scene.height);
      this.showCrop(scene.grid);
    }
    if (this.image.alt !== alt) this.image.alt = alt;
  }

  /** A classifier may see only a part of the photo. The rest is dimmed, and has no evidence. */
  showCrop(grid) {
    this.frame.classList.toggle("cropped", Boolean(grid?.cropped));
    if (!grid?.cropped) return;
    for (const [side, edge] of grid.crop.entries()) this.frame.style.setProperty(`--crop${side}`, `${edge * 100}%`);
  }

  /** Redraw the layer if `keys` changed. `fill` writes RGBA pixels into a Uint32Array. */
  layer(keys, width, height, fill) {
    this.layerChanged([this.scene, ...keys], () => {
      const pixels = new ImageData(width, height);
      this.frame.classList.remove("heated");
      fill(new Uint32Array(pixels.data.buffer));
      if (this.canvas.width !== width || this.canvas.height !== height) Object.assign(this.canvas, { width, height });
      this.canvas.getContext("2d").putImageData(pixels, 0, 0);
    });
  }

  /** `values` are the scene's regions, or an already upsampled square. */
  heat(values, limit, upsampled = false) {
    this.layer([values, limit], this.detail, this.detail, (pixels) => {
      this.frame.classList.add("heated");
      const fine = upsampled ? values : this.scene.grid.upsample(values, this.detail, this.detail);
      colourise(pixels, fine, limit, this.table);
    });
  }

  /** Set the named marks' SVG paths, and clear the others. */
  mark(marks = {}) {
    for (const name of MARKS) {
      if (name !== "hover") this.setPath(name, marks[name] ?? "");
    }
  }

  setPath(name, path) {
    if (path) this.paths ??= this.addPaths();
    for (const node of this.paths?.[name] ?? []) setAttribute(node, "d", path);
  }

  /** Most small pictures never have a mark, and are quicker without the paths. */
  addPaths() {
    const paths = Object.fromEntries(MARKS.map((name) => [name, [el(`path.halo.${name}`), el(`path.${name}`)]]));
    const box = { viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": "true" };
    this.canvas.after(el("svg", box, ...Object.values(paths).flat()));
    return paths;
  }

  evidence(map, pooling, limit = this.scene.limit) {
    const { plus, minus } = map.regions(pooling);
    this.heat(map.values, limit);
    this.mark({
      plus: this.scene.grid.outline(plus),
      minus: this.scene.grid.outline(minus),
      points: `M${this.scene.grid.centre(plus[0]).join(" ")}h0`,
    });
    this.readout = (region) => {
      const sides = [plus.includes(region) && "h+", minus.includes(region) && "h−"].filter(Boolean);
      return [signed(map.values[region]), ...sides].join(" · ");
    };
  }

  /** Where a pointer event is, as shares of the image. */
  place(event) {
    const { left, top, width, height } = this.frame.getBoundingClientRect();
    return [(event.clientX - left) / width, (event.clientY - top) / height].map((v) => Math.min(Math.max(v, 0), 1));
  }

  /** Show the score of the region under the pointer. */
  hoverable() {
    this.frame.append(this.tip);
    this.frame.onpointermove = (event) => {
      const [x, y] = this.place(event);
      if (!this.scene.grid.sees(x, y)) return this.frame.onpointerleave();
      const region = this.scene.grid.regionAt(x, y);
      this.setPath("hover", boxPath(this.scene.grid.box(region)));
      setText(this.tip, this.readout?.(region) ?? "");
      Object.assign(this.tip.style, { left: `${x * 100}%`, top: `${y * 100}%` });
      show(this.tip, this.readout);
    };
    this.frame.onpointerleave = () => {
      this.setPath("hover", "");
      show(this.tip, false);
    };
    return this;
  }
}

/** A picture with a caption under it. */
export class Plate extends Picture {
  constructor(detail) {
    super(detail);
    this.title = el("b");
    this.caption = el("span");
    this.figure = el("figure.plate", {}, this.node, el("figcaption", {}, this.title, this.caption));
  }

  describe(scene, title, caption) {
    this.setScene(scene, title);
    setText(this.title, title);
    setText(this.caption, caption);
  }
}

/** The colour scale, and the key to the outlines. */
export class Legend {
  constructor() {
    this.ends = [el("span"), el("span")];
    this.ramp = el("span.ramp");
    this.scale = el("span.scale", {}, this.ends[0], this.ramp, this.ends[1]);
    this.unseen = el("span", { hidden: "" }, el("i.key.unseen"), "cropped off");
    this.node = el(
      ".legend",
      { "data-testid": "legend" },
      this.scale,
      el("span", {}, el("i.key.plus"), "h+ for"),
      el("span", {}, el("i.key.minus"), "h− against"),
      el("span", {}, el("i.key.point"), "peak"),
      this.unseen,
    );
  }

  draw(scene, limit = scene.limit) {
    setAttribute(this.scale, "title", limit === scene.limit ? "One scale for every class of this image" : "");
    show(this.unseen, scene.grid.cropped);
    setText(this.ends[0], signed(-limit, 1));
    setText(this.ends[1], `+${signed(limit, 1)}`);
    this.ramp.style.background ||= `linear-gradient(to right, ${scene.colours.diverging.join()})`;
  }
}
