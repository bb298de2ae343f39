// A clip as a bag of moments. This mirrors evidence/clip.py, and tests/viewer holds them equal.

import { ClassMap, countOf } from "../core/pooling.js";

/** `frames` has a hole for each moment that is not read yet. Returns each class's timeline and its pooling in time. */
export function poolClip(frames, view) {
  const read = frames.flatMap((frame, moment) => (frame ? [moment] : []));
  const { count, classes } = frames[read[0]].scene;
  const [plus, minus] = [view.k_plus, view.k_minus].map((k) => countOf(k, count));
  const ofRegions = { ...view, k_plus: plus, k_minus: minus };
  const share = (k) => k && Math.max(1, Math.floor((k * read.length) / count + 0.5));
  const inTime = { ...view, k_plus: share(plus), k_minus: share(minus) };
  const byLabel = classes.map((_, label) => {
    const line = new ClassMap(Float32Array.from(read, (at) => frames[at].scene.maps[label].pool(ofRegions).score));
    return { ...line.pool(inTime), label, line };
  });
  return { read, inTime, byLabel, ranked: byLabel.toSorted((a, b) => b.score - a.score) };
}
