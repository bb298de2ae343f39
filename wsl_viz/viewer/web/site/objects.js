// Objects from a map's peaks, scored as in masks/objects.py and outlined along their regions.

import { Grid } from "../core/grid.js";
import { argmax } from "./assignments.js";
import { drawingContext } from "./images.js";
import { findPeaks } from "./peaks.js";

const MOST_CANDIDATES = 5000;
const FAINTEST_CANDIDATE = 0.05;
const EXTENT = 0.5; // an object reaches down to this share of its height above the ground
const SHEET_SIDE = 2048;
const CELL_SIDE = 96;
const CELL_CONTEXT = 1.4;

/** A closed SVG path round some regions: their clockwise edges, less those that two of them share, end to end. */
function closedOutline(/** @type {Grid} */ grid, regions) {
  const wide = grid.columns + 1;
  const edges = new Map();
  for (const region of regions) {
    const first = region + Math.floor(region / grid.columns);
    const corners = [first, first + 1, first + wide + 1, first + wide];
    corners.forEach((from, i) => {
      const to = corners[(i + 1) % 4];
      if (!edges.get(to)?.delete(from)) edges.set(from, (edges.get(from) ?? new Set()).add(to));
    });
  }
  const place = (corner) =>
    [corner % wide, Math.floor(corner / wide)]
      .map((at, axis) => (grid.crop[axis] + (grid.extent[axis] * at) / grid.lengths[axis]).toFixed(5))
      .join(" ");
  let path = "";
  for (const start of edges.keys()) {
    const ring = [];
    for (let corner = start; edges.get(corner).size; ) {
      const [next] = edges.get(corner);
      edges.get(corner).delete(next);
      ring.push(place(next));
      corner = next;
    }
    if (ring.length) path += `M${ring.join(" ")}Z`;
  }
  return path;
}

/** A JPEG with a square cell for each object, row by row. */
async function objectSheet(photo, objects) {
  const image = await createImageBitmap(await (await fetch(photo)).blob());
  const columns = Math.max(1, Math.ceil(Math.sqrt(objects.length)));
  const side = Math.min(CELL_SIDE, Math.floor(SHEET_SIDE / columns));
  const size = [image.width, image.height];
  const sheet = drawingContext(columns * side, columns * side);
  for (const { box, cell } of objects) {
    const span = Math.min(CELL_CONTEXT * Math.max(...size.map((n, axis) => n * (box[axis + 2] - box[axis]))), ...size);
    const [x, y] = size.map((n, axis) => Math.min(Math.max((n * (box[axis] + box[axis + 2]) - span) / 2, 0), n - span));
    sheet.drawImage(image, x, y, span, span, side * (cell % columns), side * Math.floor(cell / columns), side, side);
  }
  const jpeg = await sheet.canvas.convertToBlob({ type: "image/jpeg", quality: 0.8 });
  return { image: new Uint8Array(await jpeg.arrayBuffer()), columns };
}

/** The fields of an ObjectsPayload. `maps` are those of `labels`, best first, and `named` says if any is present. */
export async function findObjects({ maps, labels, named, layout, photo, width, height, settings }) {
  const grid = new Grid(layout);
  const highest = maps[0].map((_, region) => maps.reduce((most, map) => Math.max(most, map[region]), maps[0][region]));
  const { peaks, ground, hollows } = findPeaks(highest, grid, settings.object_side);
  const scoreOf = (peak) => Math.min(1 / (1 + Math.exp(-peak.height)), 1 - 1e-9);
  const best = argmax(maps[0]);
  const answer = peaks.find(({ basin }) => basin.includes(best)) ?? peaks[0];
  // There are objects exactly when the model names a class.
  const threshold = named
    ? Math.min(settings.object_threshold, scoreOf(answer))
    : Math.max(settings.object_threshold, Math.min(1, scoreOf(peaks[0]) + 1e-6));
  const candidates = peaks.filter(
    (peak, i) => scoreOf(peak) >= threshold || (i < MOST_CANDIDATES && scoreOf(peak) >= FAINTEST_CANDIDATE),
  );
  const objects = candidates.map((peak, cell) => {
    const top = (values) => values.reduce((a, b) => Math.max(a, b));
    const which = peak === answer ? 0 : argmax(maps.map((map) => top(peak.basin.map((region) => map[region]))));
    const heights = peak.basin.map((region) => Math.max(maps[which][region], hollows[region]) - ground);
    const least = Math.min(top(heights), EXTENT * top(heights));
    const regions = peak.basin.filter((_, i) => heights[i] >= least);
    const join = (a, b) => a.map((edge, i) => (i < 2 ? Math.min : Math.max)(edge, b[i]));
    return {
      label: labels[which],
      score: scoreOf(peak),
      point: grid.centre(regions.includes(peak.region) ? peak.region : peak.basin[argmax(heights)]),
      box: regions.map((region) => grid.box(region)).reduce(join),
      area: Math.round(regions.length * grid.span[0] * width * grid.span[1] * height),
      cell,
      outline: closedOutline(grid, regions),
    };
  });
  return { level: "argmax", threshold, objects, sheet: await objectSheet(photo, objects) };
}
