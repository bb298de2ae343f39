// Sharing regions between a class's modalities. This mirrors evidence/modalities.py, and a test holds them equal.

import { dot, meanCorrelation, unit } from "../core/vectors.js";
import { ClassMap } from "../core/pooling.js";

const MAX_MAPS = 16;
const TEMPERATURE = 0.1;
const STRONG_SHARE = 0.4;
const MIN_STRONG = 16;
const MAX_STRONG = 20_000;
const ROUNDS = 4;

function rowsOf(values, count) {
  const width = values.length / count;
  return Array.from({ length: count }, (_, row) => values.subarray(row * width, (row + 1) * width));
}

function meanOf(vectors) {
  const sum = new Float64Array(vectors[0].length);
  for (const vector of vectors) for (let i = 0; i < sum.length; i++) sum[i] += vector[i];
  return sum.map((value) => value / vectors.length);
}

function strongRegions(/** @type {ClassMap} */ map) {
  const floor = map.peak > 0 ? Math.max(0, map.median) : map.lowest;
  const above = map.values.filter((value) => value >= floor + STRONG_SHARE * (map.peak - floor)).length;
  return map.order.slice(0, Math.min(Math.max(above, MIN_STRONG), MAX_STRONG));
}

/** Spherical k-means for each M up to `upTo`, stacked. Each M splits the loosest cluster of the one before. */
function growPrototypes(points, upTo) {
  let centres = [points[0]];
  const nearestOf = (point) => argmax(centres.map((centre) => dot(point, centre)));
  const grown = [...centres];
  while (centres.length < upTo) {
    const nearest = points.map(nearestOf);
    const distances = points.map((point, i) => 1 - dot(point, centres[nearest[i]]));
    const loosest = argmax(centres.map((_, m) => distances.reduce((sum, d, i) => sum + (nearest[i] === m ? d : 0), 0)));
    centres.push(points[argmax(distances.map((distance, i) => (nearest[i] === loosest ? distance : -2)))]);
    for (let round = 0; round < ROUNDS; round++) {
      const members = Map.groupBy(points, nearestOf);
      centres = centres.map((centre, m) => (members.has(m) ? unit(meanOf(members.get(m))) : centre));
    }
    grown.push(...centres);
  }
  return grown;
}

export function argmax(values) {
  return values.reduce((best, value, i) => (value > values[best] ? i : best), 0);
}

/**
 * The fields of a ModalitiesPayload, from a class's map `values` [N] and the regions' `projected` features [N, P].
 * `stored` is the class's prototypes [136, P], if the model has any, and `layer` its maps before any term, [L, N].
 */
export function assignModalities({ values, projected, stored, layer, only }) {
  const count = values.length;
  const upTo = only ?? MAX_MAPS;
  const strong = strongRegions(new ClassMap(values));
  const regions = rowsOf(projected, count);
  const centre = meanOf(strong.map((region) => regions[region]));
  const described = regions.map((region) => unit(region.map((value, i) => value - centre[i])));
  const ofClass = strong.map((region) => described[region]);
  const prototypes = stored ? rowsOf(stored, (MAX_MAPS * (MAX_MAPS + 1)) / 2) : growPrototypes(ofClass, upTo);
  const shares = [];
  const correlations = [];
  for (let maps = only ?? 1; maps <= upTo; maps++) {
    const own = prototypes.slice((maps * (maps - 1)) / 2, (maps * (maps + 1)) / 2);
    const weights = own.map((one) =>
      Float32Array.from(described, (region) => Math.exp(dot(one, region) / TEMPERATURE)),
    );
    const mean = meanOf(weights);
    const soft = weights.map((weight) => weight.map((value, region) => value / (maps * mean[region])));
    shares.push(...soft);
    correlations[maps - 1] = meanCorrelation(soft.map((share) => share.map((a, region) => a * values[region])));
  }
  const packed = new Uint16Array(shares.length * count);
  for (const [row, share] of shares.entries())
    packed.set(
      share.map((a) => Math.round(a * 65535)),
      row * count,
    );
  const plain = only ? [] : rowsOf(layer ?? values, (layer ?? values).length / count);
  const plainMean = plain.length && meanOf(plain);
  const published = plain.map((map) => map.map((value, region) => value - plainMean[region] + values[region]));
  return {
    only,
    shares: packed,
    correlations,
    stored: Boolean(stored),
    layer: Float32Array.from(published.flatMap((map) => [...map])),
    layerCorrelation: meanCorrelation(published),
    patches: null,
  };
}
