// A photo with a clicked class's map, its clicks, and the spot that is worth asking about.

import { decode, el, show } from "../core/dom.js";
import { Grid } from "../core/grid.js";
import { putAt } from "../widgets/cursor.js";
import { Picture } from "../widgets/picture.js";
import { drawMarks } from "../widgets/pointing.js";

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
    drawMarks(this.dots, own);
    show(this.ring, asked);
    if (asked) putAt(this.ring, asked);
  }
}
