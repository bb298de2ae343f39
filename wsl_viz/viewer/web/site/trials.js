// "What if?" in the browser: the edited photos that evidence/trial.py compares, each run once.

import { payloadId } from "./scene.js";

const KEPT_SCENES = 24;
const TRIED_SHIFTS = 64;
const SIDE_BY_SIDE = 640;

/** The last edit's shape at a pseudo-random place, wrapping round the edges, over as little as possible of the rest. */
function shiftedErasure(edits) {
  const last = edits.at(-1);
  const { rows, columns } = last.grid;
  const alike = edits.slice(0, -1).filter((edit) => JSON.stringify(edit.grid) === JSON.stringify(last.grid));
  const blank = new Set(alike.flatMap((edit) => edit.regions));
  let seed = edits.length + 12345;
  const shifted = () => {
    seed = (seed * 48271) % 2147483647; // Park and Miller's generator, so that the same edits give the same control
    const shift = 1 + (seed % Math.max(1, rows * columns - 1));
    const down = Math.floor(shift / columns);
    const across = shift % columns;
    return last.regions.map(
      (one) => ((Math.floor(one / columns) + down) % rows) * columns + ((one + across) % columns),
    );
  };
  const wasted = (regions) => regions.filter((region) => blank.has(region)).length;
  const regions = Array.from({ length: TRIED_SHIFTS }, shifted).reduce((a, b) => (wasted(b) < wasted(a) ? b : a));
  return { ...last, regions };
}

/** For one photo. */
export class Trials {
  constructor(model, photo) {
    this.model = model;
    this.photo = photo;
    this.scenes = new Map();
  }

  /** The edits of each picture that is compared. */
  steps(edits) {
    const earlier = edits.slice(0, -1);
    const control = edits.at(-1)?.kind === "erase" ? [...earlier, shiftedErasure(edits)] : [];
    return Object.entries({ after: edits, before: earlier, control }).filter(([, made]) => made.length);
  }

  /** The edits that the model has yet to see, if any. */
  missing(edits) {
    return this.steps(edits).find(([, made]) => !this.scenes.has(JSON.stringify(made)))?.[1];
  }

  async run(edits, photoOf) {
    const { model, photo, scenes } = this;
    const donors = {};
    for (const donor of edits.map((edit) => photoOf(edit.photo)).filter(Boolean))
      donors[donor.id] = await model.fileOf(donor);
    const image = await model.read(photo, { edits, donors, shownSide: SIDE_BY_SIDE });
    scenes.set(JSON.stringify(edits), (await model.explain(photo.name, image)).scene);
    if (scenes.size > KEPT_SCENES) scenes.delete(scenes.keys().next().value);
  }

  /** The viewer's `trial`, as soon as there is a before and an after. The control follows. */
  payload(edits) {
    const found = this.steps(edits).map(([step, made]) => [step, this.scenes.get(JSON.stringify(made))]);
    if (!found.length || found.some(([step, scene]) => !scene && step !== "control")) return this.last;
    const key = found.map(([, scene]) => scene?.id).join();
    if (this.last?.key !== key) this.last = { id: payloadId(), key, edits, ...Object.fromEntries(found) };
    return this.last;
  }
}
