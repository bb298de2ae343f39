// Where each region lies, in shares of the image. This mirrors grid.py, and tests/viewer holds them equal.
// Nothing else converts between regions and pixels.

const MAX_LINES = 3000; // more would bury the picture, and take too long to draw
const MAX_LAYER_SIDE = 1024;

export class Grid {
  edges;

  /** Regions are numbered row by row, may overlap, and lie in `crop`. */
  constructor(/** @type {GridLayout} */ { rows, columns, span, crop = [0, 0, 1, 1] }) {
    this.rows = rows;
    this.columns = columns;
    this.span = span;
    this.crop = crop;
    this.count = rows * columns;
    this.lengths = [columns, rows];
    this.extent = [crop[2] - crop[0], crop[3] - crop[1]];
    this.step = this.lengths.map((length, axis) => (length > 1 ? (this.extent[axis] - span[axis]) / (length - 1) : 1));
  }

  /** What the constructor takes. */
  get layout() {
    return { rows: this.rows, columns: this.columns, span: this.span, crop: this.crop };
  }

  /** A region's [column, row]. */
  cell(region) {
    return [region % this.columns, Math.floor(region / this.columns)];
  }

  /** [x0, y0, x1, y1]. */
  box(region) {
    const [x, y] = this.cell(region).map((place, axis) => this.crop[axis] + place * this.step[axis]);
    return [x, y, x + this.span[0], y + this.span[1]].map(withinImage);
  }

  centre(region) {
    const [x0, y0, x1, y1] = this.box(region);
    return [(x0 + x1) / 2, (y0 + y1) / 2];
  }

  get cropped() {
    return this.crop.some((edge, side) => withinImage(edge) !== (side < 2 ? 0 : 1));
  }

  sees(x, y) {
    return x >= this.crop[0] && y >= this.crop[1] && x <= this.crop[2] && y <= this.crop[3];
  }

  regionAt(x, y) {
    return Math.round(this.between(y, 1)) * this.columns + Math.round(this.between(x, 0));
  }

  /** A region's [width, height] in whole pixels of an image of this size. */
  pixelsOfRegion(width, height) {
    return [width, height].map((length, axis) => Math.max(1, Math.round(length * this.span[axis])));
  }

  /** An SVG path round some regions, or null if too intricate. Tiles make one shape; overlapping windows keep their boxes. */
  outline(regions) {
    if (!regions.length) return "";
    if (this.span.some((length, axis) => length > this.step[axis] + 1e-6)) {
      return regions.map((region) => boxPath(this.box(region))).join("");
    }
    const { rows, columns } = this;
    const wide = columns + 2; // a border all round spares the tests for the image's edges
    const inside = new Uint8Array(wide * (rows + 2));
    for (const region of regions) inside[region + wide + 1 + 2 * Math.floor(region / columns)] = 1;
    this.edges ??= this.lengths.map((n, axis) =>
      Array.from({ length: n + 1 }, (_, i) => withinImage(this.crop[axis] + (this.extent[axis] * i) / n).toFixed(5)),
    );
    const [xs, ys] = this.edges;
    const lines = [];
    for (let y = 0; y <= rows && lines.length <= MAX_LINES; y++) {
      const differs = (x) => inside[y * wide + x + 1] !== inside[(y + 1) * wide + x + 1];
      eachRun(columns, differs, (from, to) => lines.push(`M${xs[from]} ${ys[y]}H${xs[to]}`));
    }
    for (let x = 0; x <= columns && lines.length <= MAX_LINES; x++) {
      const differs = (y) => inside[(y + 1) * wide + x] !== inside[(y + 1) * wide + x + 1];
      eachRun(rows, differs, (from, to) => lines.push(`M${xs[x]} ${ys[from]}V${ys[to]}`));
    }
    return lines.length > MAX_LINES ? null : lines.join("");
  }

  /** Boxes that cover the regions whose flag is set: one for each run of them in a row. */
  cover(flags) {
    const boxes = [];
    for (let first = 0; first < this.count; first += this.columns) {
      const add = (from, to) =>
        boxes.push([...this.box(first + from).slice(0, 2), ...this.box(first + to - 1).slice(2)]);
      eachRun(this.columns, (x) => flags[first + x], add);
    }
    return boxes;
  }

  /** The [width, height] of a layer of at least `detail` pixels a side, in which no region is lost. */
  layerSize(detail, perRegion) {
    return this.lengths.map((length) => Math.max(detail, length, Math.min(length * perRegion, MAX_LAYER_SIDE)));
  }

  /** A map as [height, width] values, interpolated between the regions' centres. */
  upsample(values, width, height) {
    const xs = this.places(width, 0);
    const ys = this.places(height, 1);
    const row = new Float32Array(this.columns + 1);
    const result = new Float32Array(width * height);
    for (let y = 0; y < height; y++) {
      this.blendRows(values, ys[y], row);
      for (let x = 0; x < width; x++) result[y * width + x] = along(row, xs[x]);
    }
    return result;
  }

  /** Which of some maps is highest at each of [height, width] places. Only the leaders to its left and right compete. */
  highest(maps, width, height) {
    const xs = this.places(width, 0);
    const ys = this.places(height, 1);
    const leaders = new Uint8Array(this.columns + 1);
    const rows = maps.map(() => new Float32Array(this.columns + 1));
    const result = new Uint8Array(width * height);
    for (let y = 0; y < height; y++) {
      leaders.fill(0);
      for (let m = 0; m < maps.length; m++) {
        this.blendRows(maps[m], ys[y], rows[m]);
        for (let x = 0; x < this.columns; x++) if (rows[m][x] > rows[leaders[x]][x]) leaders[x] = m;
      }
      for (let x = 0; x < width; x++) {
        const left = leaders[xs[x] | 0];
        const right = leaders[(xs[x] | 0) + 1];
        const leftWins = left === right || along(rows[left], xs[x]) >= along(rows[right], xs[x]);
        result[y * width + x] = leftWins ? left : right;
      }
    }
    return result;
  }

  /** A share of the image as a position between the regions' centres: across for axis 0, down for axis 1. */
  between(share, axis) {
    const place = (share - this.crop[axis] - this.span[axis] / 2) / this.step[axis];
    return Math.min(Math.max(place, 0), this.lengths[axis] - 1);
  }

  /** The positions of `size` pixels along an axis. */
  places(size, axis) {
    const places = new Float32Array(size);
    for (let i = 0; i < size; i++) places[i] = this.between((i + 0.5) / size, axis);
    return places;
  }

  /** Fill `row` with a map's values at a position between two of its rows. */
  blendRows(values, place, row) {
    const { columns } = this;
    const above = Math.floor(place);
    const first = above * columns;
    const second = Math.min(above + 1, this.rows - 1) * columns;
    const down = place - above;
    for (let x = 0; x < columns; x++) row[x] = values[first + x] * (1 - down) + values[second + x] * down;
  }
}

function withinImage(share) {
  return Math.min(Math.max(share, 0), 1);
}

/** Call `found(from, to)` for each stretch of the places below `length` where `holds`. */
function eachRun(length, holds, found) {
  for (let to = 0, from = 0; to <= length; to++) {
    if (to < length && holds(to)) continue;
    if (to > from) found(from, to);
    from = to + 1;
  }
}

function along(row, place) {
  const left = place | 0;
  return row[left] + (row[left + 1] - row[left]) * (place - left);
}

export function boxPath(box) {
  const [x0, y0, x1, y1] = box;
  return `M${x0} ${y0}H${x1}V${y1}H${x0}Z`;
}
