// A picture that zooms and pans. What it shows is a `window` [x0, y0, x1, y1] in shares of the image, or null for all.

import { ARROW_KEYS } from "./cursor.js";
import { el, iconButton, rounded, setAttribute, setText, show } from "../core/dom.js";
import { Picture } from "./picture.js";

const WHOLE = [0, 0, 1, 1];
const ZOOM_STEP = 2;
const WHEEL_PER_DOUBLING = 240;
const LARGEST_PIXEL = 8; // screen pixels to one of the image's

function setBox(node, name, box) {
  const [x0, y0, x1, y1] = box;
  for (const [part, value] of Object.entries({ x: x0, y: y0, w: x1 - x0, h: y1 - y0 })) {
    node.style.setProperty(`--${name}-${part}`, value);
  }
}

export class ZoomPicture extends Picture {
  /** `move(window, settled)` asks the owner for another window, who then calls `look`. */
  constructor(detail, move) {
    super(detail);
    this.move = move;
    this.window = null;
    this.shown = WHOLE;
    this.zoom = 1;
    this.room = [0, 0];
    this.closeUp = el(".close-up");
    this.image.after(this.closeUp);
    this.factor = el("span", { "data-testid": "zoom" });
    this.buttons = [
      iconButton("Zoom in", "+", () => this.shift(ZOOM_STEP)),
      iconButton("Zoom out", "−", () => this.shift(1 / ZOOM_STEP)),
      iconButton("Show the whole image", this.factor, () => move(null, true)),
    ];
    this.node.classList.add("zoomable");
    this.node.append(el(".zoom-buttons", {}, ...this.buttons));
    this.listen();
    new ResizeObserver(([{ contentRect }]) => {
      this.room = [contentRect.width, contentRect.height];
      if (this.scene) this.look(this.window);
    }).observe(this.node);
  }

  /** The whole image's [width, height] on the screen, at a zoom of 1. */
  get fitted() {
    const { width, height } = this.scene;
    const scale = Math.min(this.room[0] / width, this.room[1] / height);
    return [width * scale, height * scale];
  }

  /** Show all of `window`, and as much around it as there is room for. */
  look(window) {
    this.window = window;
    if (!this.room[0] || !this.room[1]) return;
    const box = window ?? WHOLE;
    const fits = this.fitted.map((length, axis) => this.room[axis] / (length * (box[axis + 2] - box[axis])));
    this.zoom = this.bounded(Math.min(...fits));
    const shown = this.around([(box[0] + box[2]) / 2, (box[1] + box[3]) / 2], this.zoom);
    if (`${shown} ${this.zoom}` === this.drawn) return;
    this.shown = shown;
    this.drawn = `${shown} ${this.zoom}`;
    const zoomed = this.zoom > 1.001;
    this.node.classList.toggle("zoomed", zoomed);
    this.frame.style.setProperty("--zoom", this.zoom);
    setBox(this.frame, "view", shown);
    this.paths ??= this.addPaths();
    setAttribute(this.svg, "viewBox", `${shown[0]} ${shown[1]} ${shown[2] - shown[0]} ${shown[3] - shown[1]}`);
    setText(this.factor, `${this.zoom.toFixed(this.zoom < 10 ? 1 : 0)}×`);
    for (const button of this.buttons.slice(1)) show(button, zoomed);
  }

  /** A part of the original, sharper than the photo under it: payload.py's `close_up`, or nothing. */
  sharpen(closeUp) {
    show(this.closeUp, closeUp);
    if (!closeUp || closeUp.id === this.closeUpId) return;
    this.closeUpId = closeUp.id;
    this.closeUp.style.backgroundImage = `url(${closeUp.image})`;
    setBox(this.closeUp, "part", closeUp.box);
  }

  place(event) {
    return this.onImage(this.inFrame(event));
  }

  onImage(place) {
    return place.map((share, axis) => this.shown[axis] + share * (this.shown[axis + 2] - this.shown[axis]));
  }

  bounded(zoom) {
    return Math.min(Math.max(zoom, 1), Math.max(4, (LARGEST_PIXEL * this.scene.width) / this.fitted[0]));
  }

  /** The window at a zoom whose centre is as near to `centre` as the image's edges allow. */
  around(centre, zoom) {
    const size = this.fitted.map((length, axis) => Math.min(1, this.room[axis] / (length * zoom)));
    const [x, y] = centre.map((share, axis) => Math.min(Math.max(share - size[axis] / 2, 0), 1 - size[axis]));
    return [x, y, x + size[0], y + size[1]];
  }

  /** Zoom by `factor` about a place in the frame, and drag the image by some screen pixels. */
  shift(factor, about = [0.5, 0.5], drag = [0, 0], settled = true) {
    const zoom = this.bounded(this.zoom * factor);
    const held = this.onImage(about);
    const middle = this.onImage([0.5, 0.5]);
    const centre = held.map(
      (share, axis) => share + ((middle[axis] - share) * this.zoom - drag[axis] / this.fitted[axis]) / zoom,
    );
    this.move(zoom > 1.001 ? this.around(centre, zoom).map((share) => rounded(share, 6)) : null, settled);
  }

  listen() {
    const { frame } = this;
    const pointers = new Map();
    const on = (type, listener) => frame.addEventListener(type, listener, { passive: false });
    on("wheel", (event) => {
      if (!this.window && event.deltaY >= 0) return; // the page may want to scroll
      event.preventDefault();
      // A trackpad's pinch comes as small steps with Ctrl held.
      const steps = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 3 : 1);
      this.shift(2 ** (-steps / WHEEL_PER_DOUBLING), this.inFrame(event));
    });
    on("dblclick", (event) => this.shift(ZOOM_STEP, this.inFrame(event)));
    on("pointerdown", (event) => {
      pointers.set(event.pointerId, event);
      frame.setPointerCapture(event.pointerId);
    });
    on("pointermove", (event) => {
      const last = pointers.get(event.pointerId);
      if (!last) return;
      pointers.set(event.pointerId, event);
      const other = [...pointers.values()].find((one) => one !== event);
      const apart = (one) => Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY) || 1;
      if (other) this.shift(apart(event) / apart(last), this.inFrame(other), [0, 0], false);
      else this.shift(1, [0.5, 0.5], [event.clientX - last.clientX, event.clientY - last.clientY], false);
    });
    on("lostpointercapture", (event) => pointers.delete(event.pointerId) && this.move(this.window, true));
    Object.assign(frame, { tabIndex: 0, role: "group", ariaLabel: "The photo: + and − zoom, and the arrow keys pan" });
    on("keydown", (event) => {
      const factor = { "+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP }[event.key];
      const arrow = ARROW_KEYS[event.key];
      if (event.ctrlKey || event.metaKey || event.altKey || !(factor || arrow)) return;
      event.preventDefault();
      this.shift(
        factor ?? 1,
        [0.5, 0.5],
        arrow?.map((way, axis) => (-way * this.room[axis]) / 4),
      );
    });
  }
}
