// Arithmetic on vectors of region scores.

export function dot(a, b) {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += a[i] * b[i];
  return sum;
}

export function unit(vector) {
  const length = Math.max(Math.sqrt(dot(vector, vector)), 1e-12);
  return vector.map((value) => value / length);
}

/** The mean correlation between the pairs of maps that vary, as in evidence/modalities.py. */
export function meanCorrelation(maps) {
  const centred = maps.map((map) => {
    const mean = map.reduce((sum, value) => sum + value) / map.length;
    return Float64Array.from(map, (value) => value - mean);
  });
  const varying = centred.filter((map) => map.some((value) => value !== map[0])).map(unit);
  const pairs = varying.flatMap((one, i) => varying.slice(0, i).map((other) => dot(one, other)));
  return pairs.length ? pairs.reduce((sum, value) => sum + value) / pairs.length : null;
}
