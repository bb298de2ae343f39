// From the graph's outputs for an image to the payload that viewer/payload.py would have written.

import { countOf } from "../core/pooling.js";

let payloads = 0;

export function payloadId() {
  return `payload-${payloads++}`;
}

/** @returns {GridLayout} */
function layoutOf({ share, window, crop }, [rows, columns], { width, height }) {
  const extent = [width, height].map((length, axis) => (crop ? (crop[axis] * Math.min(width, height)) / length : 1));
  const spanOf = (regions, axis) =>
    share ?? (window ? window.side / (window.side + (regions - 1) * window.stride) : extent[axis] / regions);
  const corners = [-1, 1].flatMap((sign) => extent.map((length) => (1 + sign * length) / 2));
  return { rows, columns, span: [columns, rows].map(spanOf), crop: corners };
}

function sizeWarning({ title, model }, { width, height, shrunk, pixels }) {
  const size = `At ${width.toLocaleString("en")} x ${height.toLocaleString("en")} px this image is`;
  if (shrunk && model.tiledPixels) {
    return `${size} too large to read in a browser. It was shrunk to ${pixels.width} x ${pixels.height}, so small things are lost.`;
  }
  if (!model.largePixels || width * height <= model.largePixels) return "";
  return `${size} far larger than those that ${title} learned from. It was shrunk, so small things are lost.`;
}

/** What does not depend on the image comes from the example that the site opens on. */
export function scenePayload(site, name, image, outputs) {
  const { scene: example, model } = site;
  const { maps, offsets, shape } = outputs;
  const tile = outputs.tile_regions?.[0];
  const tiled = tile < shape[0] * shape[1];
  const { numbers } = example;
  const counts = tiled &&
    !(numbers && model.pooling.k_plus === "100%") && {
      k_plus: countOf(model.pooling.k_plus, tile),
      k_minus: countOf(model.pooling.k_minus, tile),
    };
  const unfamiliar = Boolean(outputs.unfamiliar?.[0] || image.blank);
  const mean = maps.reduce((sum, value) => sum + value, 0) / maps.length;
  return {
    ...example,
    id: payloadId(),
    name,
    photo: image.photo,
    width: image.width,
    height: image.height,
    own: { ...model.pooling, ...counts },
    grid: layoutOf(model.regions, shape, image),
    maps,
    offsets: [...offsets],
    offsetName: offsets.some(Boolean) ? model.offsetName : "",
    floor: { ...example.floor, offset: example.floor.overall * mean },
    outOfDistribution: !example.anomaly && unfamiliar,
    peaks: !numbers && (Boolean(example.anomaly) || tiled),
    tiled,
    sizeWarning: sizeWarning(site, image),
    muted: outputs.set_aside?.some(Boolean) ? Uint8Array.from(outputs.set_aside) : null,
    anomaly: example.anomaly && { ...example.anomaly, unfamiliar: Boolean(outputs.novelty) && unfamiliar },
    novelty: outputs.novelty,
    numbers: numbers && {
      ...numbers,
      ...Object.fromEntries(["scores", "value", "low", "high"].map((name) => [name, [...outputs[name]]])),
      regions: shape[0] * shape[1],
    },
  };
}
