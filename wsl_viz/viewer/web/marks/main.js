// A model's masks, least certain first. A click marks a point, a drag a box, and a click on a mark takes it away.

import { asComponent } from "../core/component.js";
import { chooser, el, picker, pushButton, rounded, setText, show } from "../core/dom.js";
import { drawMarks, listenForPointing } from "../widgets/pointing.js";
import { EditedGrid } from "../widgets/tiles.js";

const MARK_REACH = 9; // pixels

class MaskGrid extends EditedGrid {
  constructor(parent, data, report) {
    super(parent, report, "masks");
    this.shows = true;
    this.tool = chooser("A click says", { true: "+ This is it", false: "− This is not" }, (shows) => {
      this.shows = shows === "true";
      this.draw();
    });
    this.tool.title = "Hold Shift to use the other one";
    this.position = el("span", { "data-testid": "position" });
    this.earlier = pushButton("Previous", () => this.turn(this.place.page - 1));
    this.later = pushButton("Next", () => this.turn(this.place.page + 1));
    const hint = el("p.note", {}, "Click for a point, or drag for a box. Click a mark to remove it.");
    const sort = pushButton("Sort again", () => this.turn(0, { sort: true }));
    this.header.append(this.tool, this.undoing, hint, this.position, this.earlier, this.later, sort);
    this.update(data);
  }

  update(data) {
    if (data.key !== this.data?.key || !this.serial) this.place = { page: data.page };
    super.update(data);
  }

  turn(page, more = {}) {
    this.place = { page };
    this.send(more);
  }

  makeTile(tile) {
    Object.assign(tile, { marks: el("span"), name: el("b"), note: el("span.note") });
    tile.classes = picker("The class to mark", (name) => {
      tile.chosen = name;
    });
    tile.picture.frame.append(tile.marks);
    listenForPointing(tile.picture, "An image to mark.", {
      shows: () => this.shows,
      moving: (gesture) => this.drawTile(tile, gesture?.dragged ? [this.markOf(tile, gesture)] : []),
      done: (gesture) => {
        const hit = !gesture.dragged && this.markAt(tile, gesture.path[0]);
        if (hit) this.edit([hit], []);
        else this.edit([], [this.markOf(tile, gesture)]);
      },
    });
    return [tile.name, tile.classes, tile.note];
  }

  /** With its keys in the order that Python sends them in. */
  markOf(tile, { path, shows, dragged }) {
    const [from, to] = [path[0], path.at(dragged ? -1 : 0)].map((point) => point.map((share) => rounded(share, 4)));
    const [[x, y], [x1, y1]] = [Math.min, Math.max].map((end) => from.map((share, axis) => end(share, to[axis])));
    const name = shows ? tile.classes.value : this.data.background;
    return { image: tile.facts.image, name, x, y, x1: dragged ? x1 : null, y1: dragged ? y1 : null };
  }

  markAt(tile, [x, y]) {
    const { width, height } = tile.picture.frame.getBoundingClientRect();
    return this.itemsOf(tile).findLast((one) => Math.hypot((one.x - x) * width, (one.y - y) * height) <= MARK_REACH);
  }

  drawTile(tile, unfinished = []) {
    const { names, note, outline } = tile.facts;
    tile.picture.shapes([{ path: outline, colour: "var(--for)", filled: true }]);
    const marks = [...this.itemsOf(tile), ...unfinished];
    drawMarks(
      tile.marks,
      marks.map((one) => ({ ...one, shows: one.name !== this.data.background })),
    );
    tile.classes.offer(
      names.map((name) => [name, name]),
      names.includes(tile.chosen) ? tile.chosen : names[0],
    );
    show(tile.classes, names.length > 1);
    setText(tile.name, names.length > 1 ? "" : names[0]);
    setText(tile.note, note);
  }

  drawTools() {
    const { page } = this.place;
    const { pages } = this.data;
    this.tool.press(String(this.shows));
    setText(this.position, `Least certain first · page ${page + 1} of ${pages}`);
    this.earlier.disabled = page <= 0;
    this.later.disabled = page >= pages - 1;
  }
}

export default asComponent(MaskGrid);
