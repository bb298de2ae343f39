// Where each region lies, in shares of the image. This mirrors grid.py, and a browser test holds them equal.
// Nothing else converts between regions and pixels.

export class Grid {
  /** `span` is a region's [width, height]. Regions are numbered row by row, may overlap, and lie in `crop`. */
  constructor({ rows, columns, span, crop = [0, 0, 1, 1] }) {
    Object.assign(this, { rows, columns, span, crop, count: rows * columns });
    this.lengths = [columns, rows];
    this.extent = [crop[2] - crop[0], crop[3] - crop[1]];
    this.step = this.lengths.map((length, axis) => (length > 1 ? (this.extent[axis] - span[axis]) / (length - 1) : 1));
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

  /** An SVG path round some regions. Tiles are outlined as one shape; overlapping windows each keep their box. */
  outline(regions) {
    if (this.span.some((length, axis) => length > this.step[axis] + 1e-6)) {
      return regions.map((region) => boxPath(this.box(region))).join("");
    }
    const [inside, { columns }] = [new Set(regions), this];
    this.edges ??= this.lengths.map((n, axis) =>
      Array.from({ length: n + 1 }, (_, i) => withinImage(this.crop[axis] + (this.extent[axis] * i) / n).toFixed(5)),
    );
    const [xs, ys] = this.edges;
    let path = "";
    for (const region of regions) {
      const [column, row] = this.cell(region);
      const [x0, y0, x1, y1] = [xs[column], ys[row], xs[column + 1], ys[row + 1]];
      if (!inside.has(region - columns)) path += `M${x0} ${y0}H${x1}`;
      if (!inside.has(region + columns)) path += `M${x0} ${y1}H${x1}`;
      if (column === 0 || !inside.has(region - 1)) path += `M${x0} ${y0}V${y1}`;
      if (column === columns - 1 || !inside.has(region + 1)) path += `M${x1} ${y0}V${y1}`;
    }
    return path;
  }

  /** A map as [height, width] values, interpolated between the regions' centres. */
  upsample(values, width, height) {
    const [xs, ys, row] = [this.places(width, 0), this.places(height, 1), new Float32Array(this.columns + 1)];
    const result = new Float32Array(width * height);
    for (let y = 0; y < height; y++) {
      this.blendRows(values, ys[y], row);
      for (let x = 0; x < width; x++) result[y * width + x] = along(row, xs[x]);
    }
    return result;
  }

  /** Which of some maps is highest at each of [height, width] places. Only the leaders to its left and right compete. */
  highest(maps, width, height) {
    const [xs, ys, leaders] = [this.places(width, 0), this.places(height, 1), new Uint8Array(this.columns + 1)];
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
    const [first, second, down] = [above * columns, Math.min(above + 1, this.rows - 1) * columns, place - above];
    for (let x = 0; x < columns; x++) row[x] = values[first + x] * (1 - down) + values[second + x] * down;
  }
}

function withinImage(share) {
  return Math.min(Math.max(share, 0), 1);
}

function along(row, place) {
  const left = place | 0;
  return row[left] + (row[left + 1] - row[left]) * (place - left);
}

export function boxPath([x0, y0, x1, y1]) {
  return `M${x0} ${y0}H${x1}V${y1}H${x0}Z`;
}
