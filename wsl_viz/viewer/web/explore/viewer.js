// The viewer. It owns the view while it is on screen: a change redraws at once, and Python hears of it afterwards.

import { Classes } from "./classes.js";
import { Controls } from "./controls.js";
import { el, whenChanged } from "../core/dom.js";
import { Gallery } from "./gallery.js";
import { Headline } from "./headline.js";
import { Held } from "../core/held.js";
import { coarseMask, maskRecipe, receivedMask, recipeOf } from "../widgets/masks.js";
import { Modalities } from "../widgets/modalities.js";
import { reaching } from "../widgets/objects.js";
import { Scene } from "../core/scene.js";
import { Sharpening } from "./sharpening.js";
import { Stage } from "./stage.js";

const REPORT_DELAY_MS = 60; // a held arrow key settles at every step
const WHEEL_DELAY_MS = 150;

export class Viewer {
  /** `report(view)` tells Python. Without it the viewer stands alone. */
  constructor(parent, data, report) {
    this.report = report;
    this.page = location.pathname;
    this.held = new Held();
    const change = (values, settled = true) => this.change(values, settled);
    const wish = (wanted) => {
      this.wish = { ...wanted, serial: performance.now() };
      this.tell();
    };
    this.headline = new Headline(change);
    this.classes = new Classes((label) => change({ label, off: [] }), wish);
    this.controls = new Controls(change, data);
    this.stage = new Stage(change, data.levels, Boolean(report));
    this.sharpening = new Sharpening(this.stage.picture, change, () => this.tell());
    this.stage.maskNote.append(this.sharpening.node);
    this.gallery = new Gallery((photo) => change({ photo }));
    const { headline, classes, controls, stage, gallery } = this;
    this.node = el(
      ".viewer",
      { "data-testid": "viewer" },
      el(".side", {}, headline.node, classes.node, controls.node),
      controls.drawer,
      el(".centre", {}, stage.bar, stage.main, stage.under, stage.strip),
      gallery.node,
    );
    parent.append(el(".wsl", {}, this.node));
    [this.poolingChanged, this.receivedChanged, this.coarseChanged] = [whenChanged(), whenChanged(), whenChanged()];
    this.update(data);
  }

  update(received) {
    if (received.sent < this.data?.sent) return; // Streamlit's calls can overtake one another
    const data = this.held.complete(received);
    if (!data) return this.report({ held: [] });
    this.data = data;
    if (data.scene.id !== this.scene?.id) {
      this.scene = new Scene(data.scene);
      this.view = data.view;
      this.modalities = new Map();
      // Python holds the mask back until the evidence is on screen.
      this.settle(REPORT_DELAY_MS);
    }
    for (const payload of [data.modalities ?? []].flat()) {
      if (this.modalities.get(payload.label)?.id !== payload.id) {
        this.modalities.set(payload.label, new Modalities(payload, this.scene.maps[payload.label]));
      }
    }
    this.receivedChanged([this.scene, data.mask?.id], () => {
      this.received = data.mask && receivedMask(data.mask);
    });
    this.writeAddress();
    this.gallery.draw(data);
    this.draw();
  }

  /** In place, so that Back leaves the page in one step. A late update must not write on another page's address. */
  writeAddress() {
    const { address } = this.data;
    if (address && location.pathname === this.page && location.search !== `?${address}`) {
      history.replaceState(history.state, "", `?${address}`);
    }
  }

  change(values, settled) {
    this.view = { ...this.view, ...this.sharpening.amended(values, this.view, this.data) };
    this.draw();
    clearTimeout(this.pending);
    if (settled) this.settle("window" in values ? WHEEL_DELAY_MS : REPORT_DELAY_MS);
  }

  settle(delay) {
    clearTimeout(this.pending);
    if (this.report) this.pending = setTimeout(() => this.tell(), delay);
  }

  tell() {
    this.report({
      scene: this.scene.id,
      view: this.view,
      held: this.held.ids,
      wish: this.wish,
      sam: this.sharpening.request,
    });
  }

  draw() {
    const { scene, view, data } = this;
    const sent = this.modalities.get(view.label);
    const modalities = sent?.has(view.maps) ? sent : undefined;
    const reduced = modalities && view.off.length > 0;
    const maps = reduced ? scene.maps.with(view.label, modalities.without(view.maps, view.off)) : scene.maps;
    this.poolingChanged([maps, view.k_plus, view.k_minus, view.alpha, view.beta], () => {
      this.result = scene.rank(view, maps);
    });
    const [map, result] = [maps[view.label], this.result];
    const [regions, threshold] = [map.regions(view), view.threshold ?? data.found?.threshold ?? 0.5];
    const sharp = this.sharpening.mask(view, data, result.present);
    const mask = sharp ?? (scene.peaks ? reaching(data.found, threshold) : this.mask(maps, result.present));
    const live = Boolean(this.report);
    const frame = { scene, view, data, maps, map, regions, result, mask, threshold, modalities, reduced, live };

    this.node.style.setProperty("--opacity", view.opacity);
    this.node.classList.toggle("loading", view.photo !== data.view.photo);
    this.node.classList.toggle("peaks", Boolean(scene.peaks));
    this.node.classList.toggle("unfolded", this.controls.unfolded);
    for (const part of [this.headline, this.classes, this.controls, this.stage, this.sharpening]) part.draw(frame);
  }

  /** Python's mask for as long as it is the mask of what is on screen, else a coarse one, if a mask is in sight. */
  mask(maps, present) {
    const { scene, view, received } = this;
    const labels = present.toSorted((a, b) => a - b);
    const wanted = maskRecipe(view, present, view.level === "sam" ? "refined" : view.level);
    if (received && recipeOf(received) === wanted) return received;
    if (view.tab !== "mask" && !view.window) return { level: "coarse" };
    this.coarseChanged([scene, wanted, maps[view.label]], () => {
      this.coarse = coarseMask(scene, maps, labels, view.threshold ?? scene.thresholds.argmax);
    });
    return this.coarse;
  }
}
