// A photo with a clicked class's map, its clicks, and the spot that is worth asking about.

import { decode, el, keepChildren, setAttribute, setText, show } from "../core/dom.js";
import { Grid } from "../core/grid.js";
import { putAt } from "../widgets/aim.js";
import { Picture } from "../widgets/picture.js";

const NO_HEAT = new Uint8Array(1);
const ONE_REGION = { rows: 1, columns: 1, span: [1, 1] };

export class MarkedPicture extends Picture {
  constructor(detail) {
    super(detail);
    this.dots = el("span.dots");
    this.ring = el("span.ring");
    this.frame.append(this.dots, this.ring);
  }

  /** `card` is the gallery's, `map` is board.py's `heat`, and `asked` a point. The last two may be missing. */
  draw({ card, source = card.thumbnail, colours, map, clicks, asked }) {
    if (this.scene?.photo !== source) this.setScene({ ...card, photo: source, colours }, card.name);
    if (map?.strength !== this.strength || !this.scene.grid) {
      this.strength = map?.strength;
      this.scene.grid = new Grid(map?.grid ?? ONE_REGION);
      this.heat(map ? decode(map.strength, Uint8Array) : NO_HEAT, 255);
      this.frame.classList.toggle("heated", Boolean(map));
    }
    const own = clicks.filter((click) => click.photo === card.id);
    keepChildren(this.dots, own.length, () => el("span.dot")).forEach((dot, i) => {
      putAt(dot, [own[i].x, own[i].y]);
      setAttribute(dot, "data-shows", String(own[i].shows));
      setText(dot, own[i].shows ? "+" : "−");
    });
    show(this.ring, asked);
    if (asked) putAt(this.ring, asked);
  }
}
