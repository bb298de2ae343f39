// Explore's live camera, answered by the model in this browser.

import { el } from "../core/dom.js";
import { Scene } from "../core/scene.js";
import { LiveCamera } from "../live/live.js";

const FRAME_SECONDS = 0.3;

async function frameFile({ frame }) {
  return new File([await (await fetch(frame)).blob()], "Camera");
}

export class SiteCamera {
  /** `shown()` is called with each frame, and `keep(file)` with one that the visitor opens as a photo. */
  constructor(site, model, shown, keep) {
    this.site = site;
    this.model = model;
    this.shown = shown;
    this.keep = keep;
    this.node = el("div");
    this.data = { run: "camera", choices: site.choices };
    this.live = new LiveCamera(this.node, this.data, (report) => this.onReport(report));
  }

  async onReport({ request, keep }) {
    if (this.kept) return; // every later report repeats it
    this.kept = keep;
    this.request = request;
    if (keep) this.keep(await frameFile(keep));
    else this.answer();
  }

  /** The frame that was last asked about, once, when the model is ready for it. */
  async answer() {
    const { site, model, request } = this;
    if (!request || !model.ready || request.ask === this.answered) return;
    this.answered = request.ask;
    const answer = await this.explain(request, site, model).catch((error) => ({ errorText: error.message }));
    if (!this.node.isConnected) return;
    this.live.update({ ...this.data, answer: { ...answer, ask: request.ask } });
    if ("scene" in answer) this.shown();
  }

  async explain(request, { view, model: { tiledPixels } }, model) {
    const whole = tiledPixels && { mostPixels: 0.9 * tiledPixels }; // tiles would be too slow
    const image = await model.read({ file: await frameFile(request) }, { shownSide: 0, ...whole });
    const side = model.sideWithin(FRAME_SECONDS);
    const scene = { ...(await model.explain("Camera", image, side)).scene, photo: request.frame, sizeWarning: "" };
    const decoded = scene.peaks && new Scene(scene);
    const found = decoded ? await model.objects(decoded, decoded.rank(scene.own)) : undefined;
    return { scene, view: { ...view, ...scene.own }, found, side, ownSide: model.ownSide };
  }

  close() {
    this.live.close();
    this.node.remove();
  }
}
