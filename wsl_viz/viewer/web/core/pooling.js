// The pooling of region scores. This mirrors pooling/functional.py, and tests/viewer holds them equal.

/** Eq. 6.3: h+ + α h−, plus the part of a model's score that does not come from this map. */
export function scoreAt({ top, low, offset }, alpha) {
  return top + alpha * low + offset;
}

/** The α at which two pooled classes have the same score. */
export function crossing(a, b) {
  return (scoreAt(a, 0) - scoreAt(b, 0)) / (b.low - a.low);
}

/** How many of `regions` regions a count (3) or a share ("20%") selects. */
export function countOf(k, regions) {
  if (typeof k === "number") return Math.min(k, regions);
  const share = Number.parseFloat(k);
  return share ? Math.max(1, Math.floor((share * regions) / 100 + 0.5)) : 0;
}

/** A class's map, sorted once so that any k+ and k- are two look-ups. */
export class ClassMap {
  #positive;
  #order;
  /** @type {Float32Array} The map's strength at a mask's size, which widgets/masks.js keeps here. */
  fine;

  /** Only the regions that are `valid` count, if that is given. */
  constructor(values, offset = 0, valid = null) {
    this.values = values;
    this.offset = offset;
    this.valid = valid;
    this.ascending = (valid ? values.filter((_, region) => valid[region]) : values.slice()).sort();
    this.sums = new Float64Array(this.ascending.length + 1);
    for (let i = 0; i < this.ascending.length; i++) this.sums[i + 1] = this.sums[i] + this.ascending[i];
    this.lowest = this.ascending[0];
    this.peak = this.ascending.at(-1);
  }

  /** How many regions speak for the class. */
  get positive() {
    this.#positive ??= this.ascending.length - 1 - this.ascending.findLastIndex((value) => value <= 0);
    return this.#positive;
  }

  get median() {
    const { ascending } = this;
    return (ascending[(ascending.length - 1) >> 1] + ascending[ascending.length >> 1]) / 2;
  }

  /** Region numbers, best first. */
  get order() {
    this.#order ??= Array.from(this.values.keys())
      .filter((region) => !this.valid || this.valid[region])
      .sort((a, b) => this.values[b] - this.values[a] || a - b);
    return this.#order;
  }

  regions(/** @type {Pooling} */ pooling) {
    const n = this.ascending.length;
    return {
      plus: this.order.slice(0, countOf(pooling.k_plus, n)),
      minus: this.order.slice(n - countOf(pooling.k_minus, n)),
    };
  }

  pool(/** @type {Pooling} */ pooling) {
    const n = this.ascending.length;
    const plus = countOf(pooling.k_plus, n);
    const minus = countOf(pooling.k_minus, n);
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
    const { offset } = this;
    return { top, low, offset, against: pooling.alpha * low, score: scoreAt({ top, low, offset }, pooling.alpha) };
  }

  /** Log-mean-exp (Eq. 6.4). `extreme` is the value with the largest exponent. */
  softMean(beta, extreme) {
    let total = 0;
    for (const value of this.ascending) total += Math.exp(beta * (value - extreme));
    return extreme + Math.log(total / this.ascending.length) / beta;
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
