// One image's class maps, and the model's decision on them. tests/viewer holds it to Python's.

import { decode } from "./dom.js";
import { Grid } from "./grid.js";
import { ClassMap, countOf, scoreAt } from "./pooling.js";

const ANOMALY_SCALE = 4; // at least, so that a clean image's best regions stay pale

/** @type {new (payload: ScenePayload) => Omit<ScenePayload, "grid" | "maps" | "muted" | "novelty">} */
const SceneFields = /** @type {any} */ (
  class {
    constructor(payload) {
      Object.assign(this, payload);
    }
  }
);

/** A payload with its maps decoded. */
export class Scene extends SceneFields {
  /** @param {ScenePayload} payload */
  constructor(payload, values = decode(payload.maps, Float32Array)) {
    super(payload);
    this.grid = new Grid(payload.grid);
    const { count } = this.grid;
    const valid = payload.valid && decode(payload.valid, Uint8Array);
    const regionsOf = (label) => values.subarray(label * count, (label + 1) * count);
    this.maps = this.classes.map((_, label) => new ClassMap(regionsOf(label), payload.offsets[label], valid));
    this.count = this.maps[0].ascending.length; // of the regions that are pooled
    this.muted = payload.muted && decode(payload.muted, Uint8Array);
    this.novelty = payload.novelty && new ClassMap(decode(payload.novelty, Float32Array));
    // An anomaly detector's background scores far below zero, and on its scale the little that speaks for a class would not show.
    const reach = (map) => Math.max(map.peak, this.anomaly ? ANOMALY_SCALE : -map.lowest);
    this.limit = this.maps.reduce((limit, map) => Math.max(limit, reach(map)), 0) || 1;
  }

  /** Every class under `pooling`: `byLabel`, `ranked` best first, and the labels that are `present` in the mask. */
  rank(pooling, maps = this.maps) {
    const pooled = maps.map((map) => map.pool(pooling));
    if (this.numbers) {
      const { scores } = this.numbers;
      const targets = pooled.map((one, label) => ({ ...one, label, score: scores[label], probability: 1 }));
      return { byLabel: targets, ranked: targets, present: [] };
    }
    const probabilities = this.probabilities(pooled.map((one) => one.score));
    const byLabel = pooled.map((one, label) => Object.assign(one, { label, probability: probabilities[label] }));
    const ranked = byLabel.toSorted((a, b) => b.score - a.score);
    return { byLabel, ranked, present: this.decide(byLabel, pooling.alpha).slice(0, this.maxSegmented) };
  }

  /** A sigmoid of each score, or for a multi-class model their softmax. */
  probabilities(scores) {
    if (this.multiLabel) return scores.map((score) => 1 / (1 + Math.exp(-score)));
    const best = Math.max(...scores);
    const odds = scores.map((score) => Math.exp(score - best));
    const total = odds.reduce((sum, one) => sum + one);
    return odds.map((one) => one / total);
  }

  /** The labels that the model says yes to at this α, best first. A multi-class model always names one. */
  decide(byLabel, alpha) {
    const scores = byLabel.map((one) => scoreAt(one, alpha));
    if (!this.multiLabel) return [scores.indexOf(Math.max(...scores))];
    return [...scores.keys()].filter((label) => scores[label] > this.threshold).sort((a, b) => scores[b] - scores[a]);
  }

  samePooling(a, b) {
    const effective = (pooling) => {
      const minus = pooling.alpha ? countOf(pooling.k_minus, this.count) : 0;
      const counts = pooling.beta ? [pooling.beta.toFixed(3)] : [countOf(pooling.k_plus, this.count), minus];
      return [...counts, minus && pooling.alpha].join();
    };
    return effective(a) === effective(b);
  }
}
