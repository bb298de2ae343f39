// One image's class maps, and their pooling. This mirrors pooling/functional.py, and a browser test holds them equal.

import { decode } from "./dom.js";
import { Grid } from "./grid.js";

const FINDER_SCALE = 4; // at least, so that a clean image's best regions stay pale

export function countOf(k, regions) {
  if (typeof k === "number") return Math.min(k, regions);
  const share = Number.parseFloat(k);
  return share ? Math.max(1, Math.floor((share * regions) / 100 + 0.5)) : 0;
}

/** A class's map, sorted once so that any k+ and k- are two look-ups. */
export class ClassMap {
  constructor(values) {
    this.values = values;
    this.ascending = values.slice().sort();
    this.sums = new Float64Array(values.length + 1);
    for (let i = 0; i < values.length; i++) this.sums[i + 1] = this.sums[i] + this.ascending[i];
    this.lowest = this.ascending[0];
    this.peak = this.ascending[values.length - 1];
  }

  /** How many regions speak for the class. */
  get positive() {
    this.above ??= this.values.length - 1 - this.ascending.findLastIndex((value) => value <= 0);
    return this.above;
  }

  /** Region numbers, best first. */
  get order() {
    this.sorted ??= Array.from(this.values.keys()).sort((a, b) => this.values[b] - this.values[a] || a - b);
    return this.sorted;
  }

  regions(pooling) {
    const n = this.values.length;
    return {
      plus: this.order.slice(0, countOf(pooling.k_plus, n)),
      minus: this.order.slice(n - countOf(pooling.k_minus, n)),
    };
  }

  pool(pooling) {
    const n = this.values.length;
    const [plus, minus] = [countOf(pooling.k_plus, n), countOf(pooling.k_minus, n)];
    let top = (this.sums[n] - this.sums[n - plus]) / plus;
    let low = minus ? this.sums[minus] / minus : 0;
    if (pooling.beta) {
      if (this.soft?.beta !== pooling.beta) {
        const { beta } = pooling;
        this.soft = { beta, top: this.softMean(beta, this.peak), low: this.softMean(-beta, this.lowest) };
      }
      top = this.soft.top;
      low = minus ? this.soft.low : 0;
    }
    return { top, low, against: pooling.alpha * low, score: top + pooling.alpha * low };
  }

  softMean(beta, extreme) {
    let total = 0;
    for (let i = 0; i < this.values.length; i++) total += Math.exp(beta * (this.values[i] - extreme));
    return extreme + Math.log(total / this.values.length) / beta;
  }

  /** What each region adds to the score under hard selection. */
  contributions(pooling) {
    const { plus, minus } = this.regions(pooling);
    const added = new Float32Array(this.values.length);
    for (const region of plus) added[region] += this.values[region] / plus.length;
    for (const region of minus) added[region] += (pooling.alpha * this.values[region]) / minus.length;
    return added;
  }
}

/** The fields of payload.py's `scene`, with the maps decoded. */
export class Scene {
  constructor(payload, values = decode(payload.maps, Float32Array)) {
    Object.assign(this, payload);
    this.grid = new Grid(payload.grid);
    this.count = this.grid.count;
    this.maps = this.classes.map((_, c) => new ClassMap(values.subarray(c * this.count, (c + 1) * this.count)));
    this.setAside = payload.setAside && decode(payload.setAside, Uint8Array);
    this.novelty = payload.novelty && new ClassMap(decode(payload.novelty, Float32Array));
    // A finder's ground scores far below zero, and on its scale the little that speaks for a class would not show.
    const reach = (map) => Math.max(map.peak, this.finder ? FINDER_SCALE : -map.lowest);
    this.limit = this.maps.reduce((limit, map) => Math.max(limit, reach(map)), 0) || 1;
  }

  /** Every class under `pooling`: `byLabel`, `ranked` best first, and the labels that are `present`. */
  rank(pooling, maps = this.maps) {
    const byLabel = maps.map((map, label) => {
      const found = map.pool(pooling);
      found.label = label;
      return found;
    });
    const ranked = byLabel.slice().sort((a, b) => b.score - a.score || a.label - b.label);
    const best = ranked[0].score;
    const total = byLabel.reduce((sum, one) => sum + Math.exp(one.score - best), 0);
    ranked.forEach((one, place) => {
      one.place = place + 1;
      one.probability = this.multiLabel ? 1 / (1 + Math.exp(-one.score)) : Math.exp(one.score - best) / total;
    });
    const present = this.multiLabel ? ranked.filter((one) => one.score > (this.threshold ?? 0)) : ranked.slice(0, 1);
    return { byLabel, ranked, present: present.slice(0, this.maxSegmented).map((one) => one.label) };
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
