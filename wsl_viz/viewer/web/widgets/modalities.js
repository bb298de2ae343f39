// A class's M modalities: their maps, the colour-coded overlay, and the small multiples.

import { packedRgb } from "../core/colours.js";
import { decode, el, keepChildren, percent, setPressed, setText, show } from "../core/dom.js";
import { Picture } from "./picture.js";
import { ClassMap } from "../core/pooling.js";

/** The fields of payload.py's `modalities`, for one class's map. */
export class Modalities {
  constructor(/** @type {ModalitiesPayload} */ payload, /** @type {ClassMap} */ map) {
    const { id, only, correlations, stored, layerCorrelation, patches } = payload;
    this.id = id;
    this.only = only;
    this.correlations = correlations;
    this.stored = stored;
    this.layerCorrelation = layerCorrelation;
    this.patches = patches;
    this.map = map;
    this.packed = decode(payload.shares, Uint16Array);
    const layer = decode(payload.layer, Float32Array);
    const n = map.values.length;
    this.layer = Array.from({ length: layer.length / n }, (_, m) => layer.subarray(m * n, (m + 1) * n));
    this.splits = new Map();
  }

  /** A large grid's are sent for one M at a time. */
  has(maps) {
    return (this.only ?? maps) === maps;
  }

  /** For each of M modalities, its `share` of every region and that share of the class's map, `values`. */
  split(maps) {
    if (!this.splits.has(maps)) {
      const n = this.map.values.length;
      const first = (maps * (maps - 1)) / 2;
      const part = (_, m) => {
        const start = ((this.only ? 0 : first) + m) * n;
        const share = new Float32Array(this.packed.subarray(start, start + n)).map((v) => v / 65535);
        return { share, values: share.map((a, region) => a * this.map.values[region]), row: first + m };
      };
      this.splits.set(maps, Array.from({ length: maps }, part));
    }
    return this.splits.get(maps);
  }

  /** How strongly the class is at each of [height, width] places, from 0 to 255. */
  opacity(/** @type {Scene} */ scene, width, height) {
    if (this.opaque?.length !== width * height) {
      const { values, peak, lowest } = this.map;
      const floor = peak > 0 ? 0 : lowest;
      const strength = values.map((value) => 255 * ((3 * (value - floor)) / (peak - floor || 1) - 0.3));
      this.opaque = new Uint8ClampedArray(scene.grid.upsample(strength, width, height));
    }
    return this.opaque;
  }

  /** The class's map when the modalities in `off` are set to zero. */
  without(maps, off) {
    const key = `${maps}:${off}`;
    if (this.reduced?.key !== key) {
      const kept = this.split(maps).filter((_, m) => !off.includes(m));
      const values = this.map.values.map((_, region) => kept.reduce((sum, part) => sum + part.values[region], 0));
      this.reduced = { key, map: new ClassMap(values, this.map.offset, this.map.valid) };
    }
    return this.reduced.map;
  }
}

/** Each place in the colour of its modality, as strongly as the class is there. */
export function paintModalities(picture, modalities, maps, off) {
  const { scene, layerSize } = picture;
  picture.layer([modalities, maps, off.join()], ...layerSize, (pixels) => {
    const shares = modalities.split(maps).map((part) => part.share);
    const leaders = scene.grid.highest(shares, ...layerSize);
    const opacity = modalities.opacity(scene, ...layerSize);
    const colours = Int32Array.from(scene.colours.distinct, (colour, m) => (off.includes(m) ? -1 : packedRgb(colour)));
    for (let i = 0; i < pixels.length; i++) {
      if (colours[leaders[i]] >= 0) pixels[i] = colours[leaders[i]] | (opacity[i] << 24);
    }
  });
  picture.mark();
  picture.readout = (region) => {
    const shares = modalities.split(maps).map((part) => part.share[region]);
    const best = shares.indexOf(Math.max(...shares));
    return `part ${best + 1} · ${percent(shares[best])}`;
  };
}

export class ModalityMaps {
  /** `toggle(m)` switches a modality off or on. Without it the maps are only shown. */
  constructor(toggle) {
    this.toggle = toggle;
    this.tiles = []; // kept while M is lower
    this.node = el(".multiples", { role: "group", "aria-label": "Modality maps", "data-testid": "modalities" });
  }

  /** `parts` are those of `Modalities.split`, or only {values} for the published layer's maps. */
  draw(/** @type {Scene} */ scene, parts, { off = [], regions = null, patches = null } = {}) {
    const mean = (share, among) => percent(among.reduce((sum, region) => sum + share[region], 0) / among.length);
    while (this.tiles.length < parts.length) this.tiles.push(this.tile(this.tiles.length));
    keepChildren(this.node, parts.length, (m) => this.tiles[m]).forEach((tile, m) => {
      const { share, values, row } = parts[m];
      const [, caption, strip] = tile.children;
      tile.picture.setScene(scene);
      tile.picture.heat(values, scene.limit);
      tile.style.setProperty("--colour", share ? scene.colours.distinct[m] : "gray");
      if (this.toggle) {
        tile.disabled = !share;
        setPressed(tile, !off.includes(m));
      }
      for (const [i, among] of [regions?.plus, regions?.minus].entries()) {
        show(caption.children[i + 1], share && among?.length);
        if (share && among?.length) setText(caption.children[i + 1].firstChild, mean(share, among));
      }
      show(strip, patches && share);
      if (patches && share && (strip.sheet !== patches || strip.row !== row)) {
        Object.assign(strip, { sheet: patches, row });
        Object.assign(strip.style, {
          backgroundImage: `url(${patches})`,
          backgroundPositionY: `${(row / 135) * 100}%`,
        });
      }
    });
  }

  tile(m) {
    const picture = new Picture(48);
    const switchable = { type: "button", title: `Switch modality ${m + 1} off or on`, onclick: () => this.toggle(m) };
    const share = (side) => el("span", {}, el("span"), el("i", {}, ` of the ${side}`));
    const tile = el(
      this.toggle ? "button.tile" : ".tile",
      this.toggle ? switchable : {},
      picture.node,
      el("span.shares", {}, el("b", {}, el("i", {}, "Part "), String(m + 1)), share("best"), share("worst")),
      el("span.patches", { title: "Its best-matching training patches" }),
    );
    return Object.assign(tile, { picture });
  }
}
