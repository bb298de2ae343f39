// A photo with one coloured layer and vector marks over it. It fills its parent without changing shape.

import { colourise, heatTable, tint } from "../core/colours.js";
import { DOT, el, keepChildren, setAttribute, setText, show, signed, whenChanged } from "../core/dom.js";
import { boxPath } from "../core/grid.js";

// The last is on top. Colour follows sign, so the regions of h+ below zero and of h− above it have marks of their own.
const MARKS = ["grid", "minus-above", "minus", "plus-below", "plus", "boxes", "points", "chosen", "hover"];
const COMPLEX_PATH_LENGTHS = [4000, 15000]; // letters of a path: about 170 and 650 lines
const FAINT = 0.22; // nearly all of a searched image speaks against, and must stay visible

export class Picture {
  constructor(detail = 128) {
    this.detail = detail;
    this.wholeMap = true; // whether `evidence` colours the whole map, or only what stands out
    this.image = el("img", { draggable: "false", alt: "" });
    this.canvas = el("canvas");
    this.tip = el(".tip", { hidden: "" });
    this.frame = el(".frame", {}, this.image, this.canvas);
    this.node = el(".picture", {}, this.frame);
    this.outlines = {};
    this.paths = null;
    this.layerChanged = whenChanged();
    this.plusChanged = whenChanged();
    this.minusChanged = whenChanged();
  }

  setScene(scene, alt = "") {
    if (scene !== this.scene) {
      this.scene = scene;
      this.table = heatTable(scene.colours.diverging, scene.peaks ? FAINT : 1);
      this.image.src = scene.photo;
      this.node.style.setProperty("--ratio", scene.width / scene.height);
      this.showCrop(scene.grid);
      this.hatch();
    }
    if (this.image.alt !== alt) this.image.alt = alt;
  }

  /** A classifier may see only a part of the photo. The rest is dimmed, and has no evidence. */
  showCrop(grid) {
    this.frame.classList.toggle("cropped", Boolean(grid?.cropped));
    if (!grid?.cropped) return;
    for (const [side, edge] of grid.crop.entries()) this.frame.style.setProperty(`--crop${side}`, `${edge * 100}%`);
  }

  /** Hatching over the regions that a corrected model has muted. */
  hatch() {
    const { muted, grid } = this.scene;
    this.hatching?.remove();
    if (!muted) return;
    // One polygon, which goes out to each box and back along the same line.
    const corners = grid.cover(muted).flatMap(([x0, y0, x1, y1]) => [0, 0, x0, y0, x1, y0, x1, y1, x0, y1, x0, y0]);
    const points = corners.map((share, i) => `${i % 2 ? " " : ","}${(100 * share).toFixed(3)}%`);
    this.hatching = el(".hatching", { style: `clip-path: polygon(${points.join("").slice(1)})` });
    this.canvas.after(this.hatching);
  }

  /** Redraw the layer if `keys` changed. `fill` writes RGBA pixels into a Uint32Array. */
  layer(keys, width, height, fill) {
    this.layerChanged([this.scene, ...keys], () => {
      const pixels = new ImageData(width, height);
      this.frame.classList.remove("heated", "tinted");
      fill(new Uint32Array(pixels.data.buffer));
      if (this.canvas.width !== width || this.canvas.height !== height) Object.assign(this.canvas, { width, height });
      this.canvas.getContext("2d").putImageData(pixels, 0, 0);
    });
  }

  get layerSize() {
    return this.scene.grid.layerSize(this.detail, Math.ceil(this.detail / 48));
  }

  /** `values` are the scene's regions, or an already upsampled square. */
  heat(values, limit, upsampled = false) {
    const size = upsampled ? [this.detail, this.detail] : this.layerSize;
    this.layer([values, limit], ...size, (pixels) => {
      this.frame.classList.add("heated");
      colourise(pixels, upsampled ? values : this.upsampled(values), limit, this.table);
    });
  }

  tint(map, limit) {
    this.layer([map, limit], ...this.layerSize, (pixels) => {
      this.frame.classList.add("tinted");
      tint(pixels, this.upsampled(map.values), map, limit, this.scene.colours);
    });
  }

  /** To the layer's size, with nothing where regions are muted. */
  upsampled(values) {
    const { grid, muted } = this.scene;
    const counted = muted ? values.map((value, region) => (muted[region] ? 0 : value)) : values;
    return grid.upsample(counted, ...this.layerSize);
  }

  /** Set the named marks' SVG paths, and clear the others. */
  mark(marks = {}) {
    for (const name of MARKS) {
      if (name !== "hover" && name !== "chosen") this.setPath(name, marks[name] ?? "");
    }
    this.shapes(marks.shapes ?? []);
  }

  /** Coloured outlines under the marks, each a {path, colour, filled}. */
  shapes(shapes) {
    if (shapes.length) this.paths ??= this.addPaths();
    if (!this.paths) return;
    keepChildren(this.svg.firstChild, shapes.length, () => el("path")).forEach((node, i) => {
      setAttribute(node, "d", shapes[i].path);
      setAttribute(node, "style", `--colour:${shapes[i].colour};--filled:${Number(shapes[i].filled)}`);
    });
  }

  setPath(name, path) {
    if (path) this.paths ??= this.addPaths();
    // Dashes and wide strokes cost more than all else in a frame, and would bury an intricate outline.
    const complexity = String(COMPLEX_PATH_LENGTHS.filter((letters) => path.length > letters).length);
    for (const node of this.paths?.[name] ?? []) {
      setAttribute(node, "d", path);
      setAttribute(node, "data-complexity", complexity);
    }
  }

  /** Most small pictures never have a mark, and are quicker without the paths. */
  addPaths() {
    const paths = Object.fromEntries(MARKS.map((name) => [name, [el(`path.halo.${name}`), el(`path.${name}`)]]));
    const box = { viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": "true" };
    this.svg = el("svg", box, el("g.shapes"), ...Object.values(paths).flat());
    this.frame.append(this.svg);
    return paths;
  }

  /** A class's map with h+ and h−, and any further `marks`. */
  evidence(map, pooling, limit = this.scene.limit, marks = {}) {
    const { grid, peaks, muted } = this.scene;
    const { plus, minus } = map.regions(pooling);
    if (this.wholeMap) this.heat(map.values, limit);
    else this.tint(map, limit);
    const { positive } = map;
    this.plusChanged([map, plus.length], () => {
      this.outlines.plus = grid.outline(plus.slice(0, positive));
      this.outlines["plus-below"] = grid.outline(plus.slice(positive));
    });
    this.minusChanged([map, minus.length], () => {
      const above = Math.max(0, positive - (map.ascending.length - minus.length)); // its best regions come first
      this.outlines.minus = grid.outline(minus.slice(above));
      this.outlines["minus-above"] = grid.outline(minus.slice(0, above));
    });
    // A dot would cover a small thing.
    this.mark({
      ...this.outlines,
      points: peaks || map.peak <= 0 ? "" : `M${grid.centre(plus[0]).join(" ")}${DOT}`,
      ...marks,
    });
    this.readout = (region) => {
      const sides = [plus.includes(region) && "h+", minus.includes(region) && "h−"].filter(Boolean);
      return [signed(map.values[region]), ...sides, ...(muted?.[region] ? ["ignored"] : [])].join(" · ");
    };
  }

  /** Where a pointer event is, as shares of the image. */
  place(event) {
    return this.inFrame(event);
  }

  inFrame(event) {
    const { left, top, width, height } = this.frame.getBoundingClientRect();
    return [(event.clientX - left) / width, (event.clientY - top) / height].map((v) => Math.min(Math.max(v, 0), 1));
  }

  /** Show the score of the region under the pointer. */
  hoverable() {
    this.frame.append(this.tip);
    this.frame.onpointermove = (event) => {
      const [x, y] = this.inFrame(event);
      if (!this.scene.grid.sees(...this.place(event))) return this.frame.onpointerleave();
      const region = this.scene.grid.regionAt(...this.place(event));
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
export class Figure extends Picture {
  constructor(detail) {
    super(detail);
    this.title = el("b");
    this.caption = el("span");
    this.figure = el("figure.subplot", {}, this.node, el("figcaption", {}, this.title, this.caption));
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
    const key = (kind, title) => el("span", {}, el(`i.key.${kind}`), el("span", {}, title));
    this.keys = {
      for: key("for", "for"),
      against: key("against", "against"),
      plus: key("plus", ""),
      minus: key("minus", ""),
      point: key("point", "peak"),
      found: key("found", "found"),
      muted: key("muted", "ignored"),
      unseen: key("unseen", "cropped off"),
    };
    this.node = el(".legend", { "data-testid": "legend" }, this.scale, ...Object.values(this.keys));
  }

  /** `outlines` and `wholeMap` are those of the picture that it explains. */
  draw(/** @type {Scene} */ scene, limit = scene.limit, outlines = {}, wholeMap = true) {
    const titles = [
      ["plus", "plus-below", "best (h+)"],
      ["minus", "minus-above", "worst (h−)"],
    ];
    for (const [side, other, title] of titles) {
      const scattered = outlines[side] === null || outlines[other] === null;
      setText(this.keys[side].lastChild, scattered ? `${title}: too scattered to outline` : title);
    }
    show(this.scale, wholeMap);
    for (const side of ["for", "against"]) show(this.keys[side], !wholeMap);
    show(this.keys.point, !scene.peaks);
    show(this.keys.found, outlines.boxes);
    show(this.keys.muted, scene.muted);
    setAttribute(this.scale, "title", limit === scene.limit ? "One scale for every class of this image" : "");
    show(this.keys.unseen, scene.grid.cropped);
    setText(this.ends[0], `against ${signed(-limit, 1)}`);
    setText(this.ends[1], `+${signed(limit, 1)} for`);
    this.ramp.style.background ||= `linear-gradient(to right, ${scene.colours.diverging.join()})`;
  }
}
