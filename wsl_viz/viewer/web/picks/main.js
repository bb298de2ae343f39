// The images that are most worth labelling, with the model's guess. A key confirms or changes each label.

import { asComponent } from "../core/component.js";
import { el, keepChildren, percent, picker, pushButton, setText, toggled } from "../core/dom.js";
import { ARROW_KEYS } from "../widgets/cursor.js";
import { EditedGrid } from "../widgets/tiles.js";

const KEYED_CLASSES = 9;

class PickGrid extends EditedGrid {
  constructor(parent, data, report) {
    super(parent, report, "picks");
    this.keys = el("span.keys");
    this.count = el("span", { "data-testid": "labelled", role: "status" });
    const key = (name, effect) => el("span", {}, el("kbd", {}, name), effect);
    const legend = el("p.note", {}, key("Enter", "confirms"), this.keys, key("Delete", "clears"), key("→", "skips"));
    this.header.append(this.undoing, legend, this.count);
    this.update(data);
    this.tiles.firstChild.focus({ preventScroll: true });
  }

  makeTile(tile) {
    Object.assign(tile, { tabIndex: 0, role: "group", guess: el("span.guess") });
    tile.classes = picker("Label", (name) => this.choose(tile, name));
    tile.confirm = pushButton("Confirm", () => this.confirm(tile));
    tile.onkeydown = (event) => event.target === tile && this.press(tile, event);
    return [tile.guess, tile.classes, tile.confirm];
  }

  press(tile, event) {
    const name = this.data.classes[Number(event.key) - 1];
    const step = ARROW_KEYS[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "Enter") this.confirm(tile);
    else if (event.key === " ") this.enlarge(tile);
    else if (["Delete", "Backspace"].includes(event.key)) this.label(tile, "");
    else if (name !== undefined) this.choose(tile, name);
    else if (step) this.move(tile, step);
    else return;
    event.preventDefault();
  }

  /** Where an image may have several classes, the last of `classes` stands for none. */
  choose(tile, name) {
    const { between, classes } = this.data;
    if (!between || !name || name === classes.at(-1)) {
      this.label(tile, name);
      if (name) this.move(tile, [1, 0]);
      return;
    }
    const names = (this.labelOf(tile) || tile.facts.guess).split(between);
    const known = toggled(names, name).filter((one) => classes.slice(0, -1).includes(one));
    this.label(tile, known.join(between) || classes.at(-1));
  }

  confirm(tile) {
    if (!this.labelOf(tile) && this.canConfirm(tile)) this.label(tile, tile.facts.guess);
    this.move(tile, [1, 0]);
  }

  /** A model of normal images alone guesses "anomaly", which is no class of the data. */
  canConfirm(tile) {
    const { between, classes } = this.data;
    const { guess } = tile.facts;
    return classes.includes(guess) || (between && guess.split(between).every((name) => classes.includes(name)));
  }

  label(tile, label) {
    if (label !== this.labelOf(tile)) this.edit(this.itemsOf(tile), label ? [{ image: tile.facts.image, label }] : []);
  }

  labelOf(tile) {
    return this.itemsOf(tile)[0]?.label ?? "";
  }

  move(tile, [across, down]) {
    const tiles = [...this.tiles.children];
    const columns = getComputedStyle(this.tiles).gridTemplateColumns.split(" ").length;
    const next = tiles[tiles.indexOf(tile) + across + (this.large === null ? down * columns : down)];
    if (next && this.large !== null) this.enlarge(next);
    next?.focus();
  }

  drawTile(tile) {
    const { guess, probability, file } = tile.facts;
    const label = this.labelOf(tile);
    const { classes } = this.data;
    const names = (label || guess).replaceAll(";", ", ");
    setText(tile.guess, label ? `✓ ${names}` : `${names}? ${percent(probability)}`);
    tile.ariaLabel = `${file}: ${tile.guess.textContent}`;
    tile.classList.toggle("labelled", Boolean(label));
    tile.classes.offer([["", label ? "Clear" : "Label…"], ...classes.map((name) => [name, name])], "");
    if (classes.includes(label) && !this.data.between) tile.classes.value = label;
    tile.confirm.disabled = Boolean(label) || !this.canConfirm(tile);
  }

  drawTools() {
    const keyed = this.data.classes.slice(0, KEYED_CLASSES);
    keepChildren(this.keys, keyed.length, (i) => el("span", {}, el("kbd", {}, String(i + 1)), el("span"))).forEach(
      (node, i) => {
        setText(node.lastChild, keyed[i]);
      },
    );
    setText(this.count, `${this.history.corrections.length} of ${this.data.tiles.length} labelled`);
  }
}

export default asComponent(PickGrid);
