// What the two grids share. The browser draws an edit at once, and repeats it to Python until it is acknowledged.

import { el, keepChildren, pushButton, setAttribute, setPressed, setText } from "../core/dom.js";
import { EditHistory } from "../core/history.js";
import { Picture } from "./picture.js";

const NO_COLOURS = { diverging: ["#000000", "#000000"] };

export class EditedGrid {
  constructor(parent, report, name) {
    this.report = report;
    this.place = {}; // goes with every report
    this.undoing = pushButton("Undo", () => this.undo());
    this.header = el("header");
    this.tiles = el(".photo-grid");
    this.node = el(`.edited-grid.${name}`, { "data-testid": name }, this.header, this.tiles);
    this.node.addEventListener("keydown", (event) => {
      if (event.key === "z" && (event.ctrlKey || event.metaKey)) this.undo();
    });
    parent.append(el(".wsl", {}, this.node));
    new ResizeObserver(() => this.fillWindow()).observe(document.body);
  }

  /** The messages above it come and go, so the room that is left must be measured. */
  fillWindow() {
    this.node.style.setProperty("--top", `${Math.max(0, this.node.getBoundingClientRect().top)}px`);
  }

  update(data) {
    if (data.key !== this.data?.key) {
      this.history = new EditHistory([]);
      this.serial = null;
      this.large = null;
    }
    this.data = data;
    this.history.known = data.known;
    if (data.acknowledged === this.serial) [this.serial, this.history.pending] = [null, []];
    this.draw();
    requestAnimationFrame(() => this.fillWindow());
  }

  edit(remove, add) {
    this.history.edit(remove, add);
    this.send();
  }

  undo() {
    if (!this.history.past.length) return;
    this.history.undo();
    this.send();
  }

  send(more = {}) {
    this.serial = Date.now() + Math.random();
    this.report({ key: this.data.key, serial: this.serial, edits: [...this.history.pending], ...this.place, ...more });
    this.draw();
  }

  /** The items of one tile's image. */
  itemsOf(tile) {
    return this.history.corrections.filter((one) => one.image === tile.facts.image);
  }

  draw() {
    const { tiles, locked } = this.data;
    this.node.inert = locked;
    setAttribute(this.node, "aria-busy", String(this.serial !== null));
    this.undoing.disabled = !this.history.past.length;
    keepChildren(this.tiles, tiles.length, () => this.newTile()).forEach((tile, i) => {
      const { photo, width, height, file, image } = tiles[i];
      if (tile.picture.scene?.photo !== photo)
        tile.picture.setScene({ photo, width, height, colours: NO_COLOURS }, file);
      tile.facts = tiles[i];
      tile.title = file;
      tile.classList.toggle("large", image === this.large);
      setPressed(tile.zoom, image === this.large);
      setText(tile.zoom, image === this.large ? "Shrink" : "Enlarge");
      this.drawTile(tile);
    });
    this.drawTools();
  }

  /** A subclass prepares a new tile, and returns what its caption holds. */
  makeTile(_tile) {
    return [];
  }

  drawTile(_tile) {}

  drawTools() {}

  newTile() {
    const picture = new Picture();
    const caption = el("figcaption");
    const zoom = el("button.zoom", { type: "button", onclick: () => this.enlarge(tile) });
    const tile = Object.assign(el("figure.grid-photo", { "data-testid": "tile" }, picture.node, caption), {
      picture,
      zoom,
    });
    caption.append(...this.makeTile(tile), zoom);
    return tile;
  }

  enlarge(tile) {
    this.large = this.large === tile.facts.image ? null : tile.facts.image;
    this.draw();
    tile.scrollIntoView({ block: "nearest" });
  }
}
