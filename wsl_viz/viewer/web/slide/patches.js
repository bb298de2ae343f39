// Where a slide's patches lie, in shares of the slide, and a picture of their scores. It stands in for a Grid.

import { colourise } from "../core/colours.js";
import { decode } from "../core/dom.js";
import { boxPath } from "../core/grid.js";
import { ZoomPicture } from "../widgets/zoom.js";

const MOST_OUTLINED_PATCHES = 3000;
const PATCH_LAYER_SIDE = 2048;
const PIXELS_A_PATCH = 16;

export class Patches {
  /** `corners` are float32 [patches, (x0, y0)], and `span` is a patch's [width, height]. */
  constructor({ corners, span }) {
    this.corners = decode(corners, Float32Array);
    this.span = span;
    this.count = this.corners.length / 2;
    this.size = span.map((share) => Math.max(1, Math.min(PATCH_LAYER_SIDE, Math.round(PIXELS_A_PATCH / share))));
    // Each pixel's patch, or -1 on glass.
    const [width, height] = this.size;
    this.owners = new Int32Array(width * height).fill(-1);
    for (let patch = 0; patch < this.count; patch++) {
      const edges = this.box(patch).map((edge, side) =>
        Math.round(Math.min(Math.max(edge, 0), 1) * this.size[side % 2]),
      );
      const [x0, y0, x1, y1] = edges;
      for (let y = y0; y < Math.max(y1, y0 + 1); y++) {
        this.owners.fill(patch, y * width + x0, y * width + Math.min(width, Math.max(x1, x0 + 1)));
      }
    }
  }

  box(patch) {
    const [x, y] = this.corners.subarray(2 * patch, 2 * patch + 2);
    return [x, y, x + this.span[0], y + this.span[1]];
  }

  centre(patch) {
    const [x0, y0, x1, y1] = this.box(patch);
    return [(x0 + x1) / 2, (y0 + y1) / 2];
  }

  regionAt(x, y) {
    const [column, row] = [x, y].map((share, axis) =>
      Math.min(this.size[axis] - 1, Math.floor(share * this.size[axis])),
    );
    return this.owners[row * this.size[0] + column];
  }

  sees(x, y) {
    return this.regionAt(x, y) >= 0;
  }

  /** An SVG path of some patches' boxes, or null if they are too many. */
  outline(patches) {
    return patches.length > MOST_OUTLINED_PATCHES ? null : patches.map((patch) => boxPath(this.box(patch))).join("");
  }
}

export class SlidePicture extends ZoomPicture {
  /** Each patch in its own colour, and nothing on the glass. */
  heat(values, limit) {
    const { owners, size } = this.scene.grid;
    this.layer([values, limit], size[0], size[1], (pixels) => {
      this.frame.classList.add("heated");
      const colours = new Uint32Array(values.length);
      colourise(colours, values, limit, this.table);
      for (let i = 0; i < owners.length; i++) pixels[i] = owners[i] < 0 ? 0 : colours[owners[i]];
    });
  }
}
