// Watershed segmentation of a map. This mirrors masks/peaks.py, and a test holds them equal.

import { ClassMap } from "../core/pooling.js";

const SMOOTHING = 0.25;
const PROMINENCE = 0.1;

/** A Gaussian blur, reflected at the edges, with OpenCV's choice of a kernel's size. */
function gaussianBlur(values, { rows, columns }, sigma) {
  const reach = (Math.round(8 * sigma + 1) | 1) >> 1;
  const kernel = Array.from({ length: 2 * reach + 1 }, (_, i) => Math.exp(-((i - reach) ** 2) / (2 * sigma ** 2)));
  const total = kernel.reduce((sum, weight) => sum + weight);
  const blurAlong = (source, length, stride) =>
    source.map((_, region) => {
      const place = Math.floor(region / stride) % length;
      const weighted = (sum, weight, i) => {
        const wrapped = (((place + i - reach) % (2 * length)) + 2 * length) % (2 * length);
        return sum + weight * source[region + (Math.min(wrapped, 2 * length - 1 - wrapped) - place) * stride];
      };
      return kernel.reduce(weighted, 0) / total;
    });
  return blurAlong(blurAlong(values, columns, 1), rows, columns);
}

/** For each region, those round it, of which there are eight unless it is on the edge. */
function neighbourhoods({ rows, columns }) {
  const near = (place, length) => [place - 1, place, place + 1].filter((one) => one >= 0 && one < length);
  return Array.from({ length: rows * columns }, (_, region) =>
    near(Math.floor(region / columns), rows)
      .flatMap((row) => near(region % columns, columns).map((column) => row * columns + column))
      .filter((other) => other !== region),
  );
}

/** Greyscale hole filling, by reconstruction from the edge: sweeps lower the water until it stands still. */
function fillHoles(values, neighbours) {
  const filled = values.map((value, region) => (neighbours[region].length < 8 ? value : Number.POSITIVE_INFINITY));
  for (let [lowered, sweep] = [true, [...values.keys()]]; lowered; sweep.reverse()) {
    lowered = false;
    for (const region of sweep) {
      const outlet = neighbours[region].reduce((least, other) => Math.min(least, filled[other]), filled[region]);
      const level = Math.max(values[region], outlet);
      lowered ||= level < filled[region];
      filled[region] = level;
    }
  }
  return filled;
}

/** For each region, the peak that it climbs to. A peak that is not prominent joins the one across its saddle. */
function summitsOf(heights, neighbours, columns, ground) {
  const higher = (a, b) => ((heights[a] - heights[b] || a - b) > 0 ? a : b);
  const parents = neighbours.map((around, region) => around.reduce(higher, region));
  const top = (region) => {
    let found = region;
    while (parents[found] !== found) found = parents[found] = parents[parents[found]];
    return found;
  };
  const saddles = neighbours.flatMap((around, region) =>
    around
      .filter(
        (other) =>
          (other === region + columns || (other === region + 1 && other % columns)) && top(other) !== top(region),
      )
      .map((other) => ({ height: Math.min(heights[region], heights[other]), sides: [region, other] })),
  );
  for (const { height, sides } of saddles.filter((one) => one.height > ground).sort((a, b) => b.height - a.height)) {
    const [lower, upper] = sides.map(top).sort((a, b) => heights[a] - heights[b]);
    if (heights[lower] - height <= PROMINENCE * (heights[lower] - ground)) parents[lower] = upper;
  }
  return parents.map((_, region) => top(region));
}

/** The `peaks` above the `ground` and always the highest, highest first, each with the regions of its `basin`. */
export function findPeaks(values, grid, objectSide) {
  const neighbours = neighbourhoods(grid);
  const ground = new ClassMap(values).median;
  const smooth = gaussianBlur(values, grid, SMOOTHING * objectSide);
  const filled = fillHoles(smooth, neighbours);
  const summits = summitsOf(filled, neighbours, grid.columns, ground);
  const peaks = [...Map.groupBy(summits.keys(), (region) => summits[region])]
    .map(([region, basin]) => ({ region, basin, height: filled[region] }))
    .sort((a, b) => b.height - a.height || a.region - b.region);
  const hollows = filled.map((height, region) => (height > smooth[region] ? height : Number.NEGATIVE_INFINITY));
  return { peaks: peaks.filter((peak, i) => !i || peak.height > ground), ground, hollows };
}
