// Words on the photo: labels where the regions speak most for the class and most against it, and whose photo it is.

import { el, setText, show, whenChanged } from "../core/dom.js";

const PATCH = 0.03; // the share of the regions that a label stays clear of

/** The top of the patch of `regions` that the first one is in, as shares of the image. */
function abovePatch(grid, regions) {
  const patch = new Set(regions);
  let top = regions[0];
  const higher = () => [1, 2].flatMap((up) => [0, -1, 1].map((side) => top - up * grid.columns + side));
  const near = (region) => patch.has(region) && Math.abs(grid.cell(region)[0] - grid.cell(top)[0]) < 2 && region < top;
  while (higher().some(near)) top = higher().find(near);
  return [grid.centre(top)[0], grid.box(top)[1]];
}

export class Tags {
  constructor(picture) {
    this.tags = { for: el(".tag.for"), against: el(".tag.against") };
    this.credit = el(".credit");
    this.changed = whenChanged();
    picture.frame.append(...Object.values(this.tags), this.credit);
  }

  draw(/** @type {Frame} */ { scene, view, data, map, regions }) {
    const shown = view.tab === "evidence" && !scene.peaks && !view.window; // they would cover small things
    show(this.tags.for, shown && map.peak > 0);
    show(this.tags.against, shown && map.lowest < 0 && regions.minus.length && view.alpha);
    setText(this.credit, data.credit ?? "");
    show(this.credit, data.credit);
    const both = !this.tags.for.hidden && !this.tags.against.hidden;
    this.changed([scene, map, both], () => {
      const count = Math.ceil(PATCH * scene.count);
      const [above, below] = [map.positive, scene.count - map.positive].map((n) => Math.min(count, n) || 1);
      const patches = { for: map.order.slice(0, above), against: map.order.slice(-below).reverse() };
      const places = { for: abovePatch(scene.grid, patches.for), against: abovePatch(scene.grid, patches.against) };
      const upper = places.for[1] <= places.against[1] ? "for" : "against";
      for (const [side, tag] of Object.entries(this.tags)) {
        const [x, y] = places[side];
        tag.style.cssText = `--x:${x};--y:${y};--upper-y:${both ? places[upper][1] : y}`;
        tag.classList.toggle("lower", both && side !== upper);
        setText(tag, `${side} ${scene.classes[view.label]}`);
      }
    });
  }
}
