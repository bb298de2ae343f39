// Points from a density map, as many as its count. This mirrors masks/points.py, and tests/numbers holds them equal.

const FINE_PLACES = 3;
const BLOB_BLUR = 0.8;
const BLOB_SUPPRESSION = 1;
const BLOB_DEVIATIONS = [0.8, 8];

function blobDeviation(density) {
  let total = 0;
  let squares = 0;
  for (const value of density) if (value > 0) [total, squares] = [total + value, squares + value * value];
  const deviation = Math.sqrt(total / (4 * Math.PI * squares + 1e-30));
  return Math.min(Math.max(deviation, BLOB_DEVIATIONS[0]), BLOB_DEVIATIONS[1]);
}

/** Values [lines, length] with each line enlarged by a Gaussian mean, and transposed. */
function enlargedAcross(values, length, deviation) {
  const lines = values.length / length;
  const fine = new Float64Array(FINE_PLACES * values.length);
  for (let place = 0; place < FINE_PLACES * length; place++) {
    const at = (place + 0.5) / FINE_PLACES - 0.5;
    const first = Math.max(0, Math.ceil(at - 4 * deviation));
    const last = Math.min(length - 1, at + 4 * deviation);
    const weights = [];
    for (let region = first; region <= last; region++) weights.push(Math.exp(-(((at - region) / deviation) ** 2) / 2));
    const total = weights.reduce((sum, weight) => sum + weight);
    for (let line = 0; line < lines; line++) {
      let sum = 0;
      for (let i = 0; i < weights.length; i++) sum += weights[i] * values[line * length + first + i];
      fine[place * lines + line] = sum / total;
    }
  }
  return fine;
}

function placeOfHighest(values) {
  let best = 0;
  for (let i = 1; i < values.length; i++) if (values[i] > values[best]) best = i;
  return best;
}

/** [x, y] as shares of the map, the highest first. */
export function densityPoints(density, rows, columns, count) {
  const deviation = blobDeviation(density);
  const blur = Math.max(0.5, BLOB_BLUR * deviation);
  const spread = BLOB_SUPPRESSION * deviation * FINE_PLACES;
  const width = FINE_PLACES * columns;
  const height = FINE_PLACES * rows;
  const reach = Math.floor(3 * spread);
  const heights = enlargedAcross(enlargedAcross(density, columns, blur), rows, blur).map((one) => Math.max(one, 1e-9));
  const shareOf = (place, regions) => Math.min(Math.max((place + 0.5) / FINE_PLACES, 0.5), regions - 0.5) / regions;
  const rowAt = (y) => heights.subarray(y * width, (y + 1) * width);
  const peaks = Int32Array.from({ length: height }, (_, y) => placeOfHighest(rowAt(y)));
  const highest = Float64Array.from(peaks, (x, y) => heights[y * width + x]);
  return Array.from({ length: Math.min(count, heights.length) }, () => {
    const y = placeOfHighest(highest);
    const x = peaks[y];
    for (let v = Math.max(0, y - reach); v <= Math.min(height - 1, y + reach); v++) {
      for (let u = Math.max(0, x - reach); u <= Math.min(width - 1, x + reach); u++) {
        heights[v * width + u] *= 1 - Math.exp(-((u - x) ** 2 + (v - y) ** 2) / (2 * spread ** 2));
      }
      if (Math.abs(peaks[v] - x) <= reach) peaks[v] = placeOfHighest(rowAt(v));
      highest[v] = heights[v * width + peaks[v]];
    }
    return [shareOf(x, columns), shareOf(y, rows)];
  });
}
