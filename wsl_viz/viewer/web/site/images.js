// Decoding and editing a photo, as data/images.py and evidence/edits.py do.

import { Grid } from "../core/grid.js";

const BLANK = "rgb(124 116 104)";
const STRIP_PIXELS = 2 ** 21; // a phone's browser refuses a canvas as large as its photos
const THUMBNAIL_SIDE = 160;

export function drawingContext(width, height) {
  const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  context.imageSmoothingQuality = "high";
  return context;
}

/** Upright, and with its values as stored: Pillow applies no colour profile either. */
function decodeImage(file) {
  return createImageBitmap(file, { imageOrientation: "from-image", colorSpaceConversion: "none" });
}

/** Laid on white, as the mean of each block of `factor` x `factor` pixels. A canvas's own scaling differs by browser. */
function boxReduced(bitmap, factor) {
  const [width, height] = [bitmap.width, bitmap.height].map((length) => Math.ceil(length / factor));
  const step = factor * Math.max(1, Math.floor(STRIP_PIXELS / (bitmap.width * factor)));
  const strip = drawingContext(bitmap.width, Math.min(step, bitmap.height));
  const result = new ImageData(width, height);
  strip.fillStyle = "white";
  for (let top = 0; top < bitmap.height; top += step) {
    const rows = Math.min(step, bitmap.height - top);
    strip.fillRect(0, 0, bitmap.width, rows);
    strip.drawImage(bitmap, 0, -top);
    const pixels = strip.getImageData(0, 0, bitmap.width, rows);
    const start = (4 * width * top) / factor;
    if (factor === 1) result.data.set(pixels.data, start);
    else averageBlocks(pixels, factor, result.data.subarray(start));
  }
  return result;
}

function averageBlocks({ data, width, height }, factor, means) {
  for (let top = 0, to = 0; top < height; top += factor) {
    const bottom = Math.min(top + factor, height);
    for (let left = 0; left < width; left += factor) {
      const right = Math.min(left + factor, width);
      let red = 0;
      let green = 0;
      let blue = 0;
      for (let y = top; y < bottom; y++) {
        for (let i = 4 * (y * width + left); i < 4 * (y * width + right); i += 4) {
          red += data[i];
          green += data[i + 1];
          blue += data[i + 2];
        }
      }
      const count = (bottom - top) * (right - left);
      means[to++] = red / count;
      means[to++] = green / count;
      means[to++] = blue / count;
      means[to++] = 255;
    }
  }
}

async function applyEdit(context, edit, donors) {
  const size = [context.canvas.width, context.canvas.height];
  const shorter = Math.min(...size);
  Object.assign(context, { fillStyle: BLANK, strokeStyle: BLANK, lineCap: "round", lineJoin: "round" });
  if (edit.kind === "erase") {
    const grid = new Grid(edit.grid);
    for (const region of edit.regions) {
      const [x0, y0, x1, y1] = grid.box(region).map((share, i) => Math.round(share * size[i % 2]));
      context.fillRect(x0, y0, x1 - x0, y1 - y0);
    }
  } else if (edit.kind === "paint") {
    const points = edit.points.map(([x, y]) => `${x * size[0]} ${y * size[1]}`);
    context.lineWidth = 2 * edit.radius * shorter;
    context.stroke(new Path2D(`M${points.join("L")}h0.01`)); // a stroke of no length draws nothing
  } else if (donors[edit.photo]) {
    const donor = await decodeImage(donors[edit.photo]);
    const taken = edit.size * Math.min(donor.width, donor.height);
    const side = edit.size * shorter;
    const [x, y] = [donor.width, donor.height].map((length, axis) =>
      Math.min(Math.max(edit.source[axis] * length - taken / 2, 0), length - taken),
    );
    const [left, top] = size.map((length, axis) => edit.target[axis] * length - side / 2);
    context.drawImage(donor, x, y, taken, taken, left, top, side, side);
  }
}

function variance({ data }) {
  const sums = [0, 0, 0];
  const count = data.length / 4;
  let squares = 0;
  for (let i = 0; i < data.length; i++) {
    if (i % 4 === 3) continue;
    sums[i % 4] += data[i];
    squares += data[i] ** 2;
  }
  return (squares / count - sums.reduce((total, sum) => total + (sum / count) ** 2, 0)) / 3;
}

/** As in models/out_of_distribution.py. */
function isBlankOrNoise(canvas) {
  const factor = Math.max(1, Math.floor(Math.max(canvas.width, canvas.height) / 448));
  const [fine, coarse] = [factor, 4 * factor].map((one) => variance(boxReduced(canvas, one)));
  return fine < 1 || coarse < 0.12 * fine;
}

function jpegWithin(canvas, side) {
  const shrink = Math.min(1, side / Math.max(canvas.width, canvas.height));
  const [width, height] = [canvas.width, canvas.height].map((length) => Math.max(1, Math.round(length * shrink)));
  const context = drawingContext(width, height);
  context.drawImage(canvas, 0, 0, width, height);
  return context.canvas.convertToBlob({ type: "image/jpeg", quality: 0.85 });
}

async function dataUrl(blob) {
  const reader = new FileReader();
  reader.readAsDataURL(blob);
  await new Promise((resolve) => reader.addEventListener("loadend", resolve));
  return reader.result;
}

/** The `pixels` for the model, with the original's size, and a `photo` and a `thumbnail` for the page. */
export async function readImage({ file, edits = [], donors = {}, workingSide, mostPixels, shownSide, screen }) {
  const bitmap = await decodeImage(file);
  const { width, height } = bitmap;
  const usual = Math.max(1, Math.floor(Math.min(width, height) / (workingSide ?? Number.POSITIVE_INFINITY)));
  const factor = Math.max(usual, Math.ceil(Math.sqrt((width * height) / mostPixels)));
  let image = boxReduced(bitmap, factor);
  bitmap.close();
  const context = drawingContext(image.width, image.height);
  context.putImageData(image, 0, 0);
  for (const edit of edits) await applyEdit(context, edit, donors);
  if (edits.length) image = context.getImageData(0, 0, image.width, image.height);
  const rgba = image.data;
  const rgb = new Uint8Array(3 * image.width * image.height);
  for (let from = 0, to = 0; to < rgb.length; from += 4) {
    rgb[to++] = rgba[from];
    rgb[to++] = rgba[from + 1];
    rgb[to++] = rgba[from + 2];
  }
  const shown = async (side) => shownSide && dataUrl(await jpegWithin(context.canvas, side));
  return {
    pixels: { rgb, width: image.width, height: image.height },
    width,
    height,
    shrunk: factor > usual,
    blank: screen && isBlankOrNoise(context.canvas),
    photo: await shown(shownSide),
    thumbnail: await shown(THUMBNAIL_SIDE),
  };
}
