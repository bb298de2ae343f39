// Scores and classes as a canvas's pixels. The colours themselves come from colours.py.

function rgb(colour) {
  return [1, 3, 5].map((at) => Number.parseInt(colour.slice(at, at + 2), 16));
}

/** A colour as the low three bytes of a canvas's pixel. */
export function packedRgb(colour) {
  const [r, g, b] = rgb(colour);
  return r | (g << 8) | (b << 16);
}

/** 255 RGBA colours from the most negative to the most positive. As in colours.py, zero is the clearest. */
export function heatTable(stops, negativeOpacity = 1) {
  const colours = stops.map(rgb);
  const table = new Uint8ClampedArray(255 * 4);
  for (let i = 0; i < 255; i++) {
    const place = (i / 254) * (colours.length - 1);
    const from = Math.min(Math.floor(place), colours.length - 2);
    const mixed = colours[from].map((value, c) => value + (colours[from + 1][c] - value) * (place - from));
    const opacity = (0.1 + 0.9 * Math.sqrt(Math.abs(i / 127 - 1))) * (i < 127 ? negativeOpacity : 1);
    table.set([...mixed, 255 * opacity], i * 4);
  }
  return new Uint32Array(table.buffer);
}

/** Write each value's colour in `table` into `pixels`, on a scale that ends at ±`limit`. */
export function colourise(pixels, values, limit, table) {
  const gain = 127 / limit;
  for (let i = 0; i < values.length; i++) pixels[i] = table[Math.max(0, Math.min(254, values[i] * gain + 127.5)) | 0];
}

/** Colour only what stands out among a `map`'s regions, for or against, so that the rest of the photo stays as it is. */
export function tint(pixels, values, map, limit, { positive, negative }) {
  const quartile = (share) => map.ascending[Math.floor(share * (map.ascending.length - 1))];
  const side = (colour, from, end) => {
    const strongest = 255 * (0.4 + 0.45 * Math.min(1, Math.abs(end) / limit));
    return { colour: packedRgb(colour), from, span: end - from, strongest };
  };
  const above = side(positive, Math.max(0, quartile(0.75)), map.peak);
  const below = side(negative, Math.min(0, quartile(0.25)), map.lowest);
  for (let i = 0; i < values.length; i++) {
    const { colour, from, span, strongest } = values[i] > 0 ? above : below;
    const standing = Math.abs(values[i]) > Math.abs(from) ? Math.min(1, (1.3 * (values[i] - from)) / span) : 0;
    pixels[i] = colour | ((strongest * standing) << 24);
  }
}

export function classColour(/** @type {Scene} */ scene, label) {
  return scene.colours.distinct[(scene.kept?.labels[label] ?? label) % scene.colours.distinct.length];
}
