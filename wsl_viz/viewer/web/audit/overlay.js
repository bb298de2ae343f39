// One image of an audit under a class's map, or with a concept's regions lit.

import { colourise } from "../core/colours.js";
import { decode } from "../core/dom.js";
import { Grid } from "../core/grid.js";
import { Picture } from "../widgets/picture.js";

const MUTED_LEVEL = -128;
// As a canvas's pixels: dark round a concept that is lit, and faint over what is set aside.
const DARK_SHADE = 0xe6201a16;
const FAINT_SHADE = 0x70463f3a;
const ORANGE_TINT = 0xc00161e6;
const BLUE_TINT = 0xc0d07020;

/** The numbers of the regions that hold `value`. */
function regionsWith(values, value) {
  return Array.from(values.keys()).filter((region) => values[region] === value);
}

export class Overlay extends Picture {
  /** `layout` is that of the map to come: another model may cut the image up otherwise. */
  showImage(imageSet, image, layout, photo = image.photo) {
    if (this.scene?.photo === photo && this.layout === layout) return;
    this.layout = layout;
    const { width, height } = image;
    this.setScene({ photo, width, height, grid: new Grid(layout), colours: imageSet.colours }, image.file);
  }

  /** Orange for the class and blue against, with the regions that are set aside in shade. */
  showClass(imageSet, image, prediction, name, photo) {
    this.showImage(imageSet, image, prediction.grid, photo);
    const packed = Object.hasOwn(prediction.maps, name) && prediction.maps[name];
    this.layer([packed], this.detail, this.detail, (pixels) => {
      if (!packed) return;
      const levels = decode(packed, Int8Array);
      const values = Float32Array.from(levels, (level) => (level === MUTED_LEVEL ? 0 : level));
      this.frame.classList.add("heated");
      colourise(pixels, this.scene.grid.upsample(values, this.detail, this.detail), 127, this.table);
      if (levels.includes(MUTED_LEVEL)) this.shade(pixels, FAINT_SHADE, (region) => levels[region] === MUTED_LEVEL);
    });
    this.mark();
  }

  /** Everything but the concept in shade. */
  showConcept(imageSet, image, concept, photo) {
    this.showImage(imageSet, image, image.grid, photo);
    const members = decode(image.members, Uint8Array);
    this.layer([concept], this.detail, this.detail, (pixels) => {
      this.shade(pixels, DARK_SHADE, (region) => members[region] !== concept);
    });
    this.mark({ boxes: this.scene.grid.outline(regionsWith(members, concept)) });
  }

  /** The concept tinted, and no outline: at a thumbnail's size, that would hide the photo. */
  tintConcept(imageSet, image, concept, against) {
    this.showImage(imageSet, image, image.grid);
    const members = decode(image.members, Uint8Array);
    this.layer([concept], this.detail, this.detail, (pixels) => {
      this.shade(pixels, against ? BLUE_TINT : ORANGE_TINT, (region) => members[region] === concept);
    });
  }

  shade(pixels, colour, isShaded) {
    const { grid } = this.scene;
    const [columns, rows] = [0, 1].map((axis) => grid.places(this.detail, axis).map(Math.round));
    for (let y = 0; y < this.detail; y++) {
      for (let x = 0; x < this.detail; x++) {
        if (isShaded(rows[y] * grid.columns + columns[x])) pixels[y * this.detail + x] = colour;
      }
    }
  }
}

/** The share of an image that a concept covers. */
export function coverage(image, concept) {
  const members = decode(image.members, Uint8Array);
  return members.reduce((count, id) => count + (id === concept), 0) / members.length;
}
