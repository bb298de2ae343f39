// The viewer. It owns the view while it is on screen: a change redraws at once, and Python hears of it afterwards.

import { Classes } from "./classes.js";
import { Controls } from "./controls.js";
import { el, whenChanged } from "../core/dom.js";
import { Gallery } from "./gallery.js";
import { Headline } from "./headline.js";
import { NumberPanel } from "../numbers/panel.js";
import { coarseMask, maskRecipe, receivedMask, recipeOf } from "../widgets/masks.js";
import { Modalities } from "../widgets/modalities.js";
import { aboveThreshold } from "../widgets/objects.js";
import { Scene } from "../core/scene.js";
import { SamControls } from "./sam.js";
import { Stage } from "./stage.js";

const REPORT_DELAY_MS = 60; // a held arrow key settles at every step
const WHEEL_DELAY_MS = 150;

export class Viewer {
  /** `report(view)` tells Python. Without it the viewer stands alone. */
  constructor(parent, data, report) {
    this.report = report;
    this.page = location.pathname;
    /** @type {NumberPanel} Made when a model of numbers is first shown. */
    this.numbers = null;
    const change = (values, settled = true) => this.change(values, settled);
    const requestClass = (wanted) => {
      this.classRequest = { ...wanted, serial: performance.now() };
      this.sendReport();
    };
    this.headline = new Headline(change, {
      model: (model) => requestClass({ model }),
      words: () => this.classes.search.focus(),
    });
    this.classes = new Classes((label) => change({ label, off: [] }), requestClass);
    this.controls = new Controls(change, data);
    this.stage = new Stage(change, data.levels, Boolean(report));
    this.sam = new SamControls(this.stage.picture, change, () => this.sendReport());
    this.stage.maskNote.append(this.sam.node);
    const remove = (photo) => {
      this.removal = { photo, serial: Date.now() };
      this.sendReport();
    };
    this.gallery = new Gallery((photo) => change({ photo }), remove);
    const { headline, classes, controls, stage, gallery } = this;
    this.columns = [
      el(".side", {}, headline.node, classes.node, controls.node),
      controls.drawer,
      el(".centre", {}, stage.bar, stage.main, stage.under, stage.strip),
    ];
    this.node = el(".viewer", { "data-testid": "viewer" }, ...this.columns, gallery.node);
    parent.append(el(".wsl", {}, this.node));
    this.poolingChanged = whenChanged();
    this.receivedChanged = whenChanged();
    this.coarseChanged = whenChanged();
    this.update(data);
  }

  update(/** @type {ViewerData} */ data) {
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
    const { address, cookie } = this.data;
    // A reload needs both, so they are written together.
    // biome-ignore lint/suspicious/noDocumentCookie: the Cookie Store API needs HTTPS, which a classroom often lacks
    if (cookie) document.cookie = `${cookie}; path=/; SameSite=Strict`;
    if (address && location.pathname === this.page && location.search !== `?${address}`) {
      history.replaceState(history.state, "", `?${address}`);
    }
  }

  change(values, settled) {
    this.view = { ...this.view, ...this.sam.amended(values, this.view, this.data) };
    this.draw();
    clearTimeout(this.pending);
    if (settled) this.settle("window" in values ? WHEEL_DELAY_MS : REPORT_DELAY_MS);
  }

  settle(delay) {
    clearTimeout(this.pending);
    if (this.report) this.pending = setTimeout(() => this.sendReport(), delay);
  }

  sendReport() {
    this.report({
      scene: this.scene.id,
      view: this.view,
      classRequest: this.classRequest,
      removal: this.removal,
      sam: this.sam.request,
    });
  }

  /** Everything that follows from the scene and the view. */
  frame() {
    const { scene, view, data } = this;
    const sent = this.modalities.get(view.label);
    const modalities = sent?.has(view.maps) ? sent : undefined;
    const reduced = modalities && view.off.length > 0;
    const maps = reduced ? scene.maps.with(view.label, modalities.without(view.maps, view.off)) : scene.maps;
    this.poolingChanged([maps, view.k_plus, view.k_minus, view.alpha, view.beta], () => {
      this.result = scene.rank(view, maps);
    });
    const map = maps[view.label];
    const result = this.result;
    const regions = map.regions(view);
    const threshold = view.threshold ?? data.found?.threshold ?? 0.5;
    const samMask = this.sam.mask(view, data, result.present);
    const mask = samMask ?? (scene.peaks ? aboveThreshold(data.found, threshold) : this.mask(maps, result.present));
    const live = Boolean(this.report);
    return { scene, view, data, maps, map, regions, result, mask, threshold, modalities, reduced, live };
  }

  draw() {
    const frame = this.frame();
    const { scene, view, data } = frame;
    this.node.style.setProperty("--opacity", view.opacity);
    this.node.classList.toggle("loading", view.photo !== data.view.photo);
    if (this.drawNumbers(frame)) return;
    this.node.classList.toggle("peaks", Boolean(scene.peaks));
    this.node.classList.toggle("unfolded", this.controls.unfolded);
    for (const part of [this.headline, this.classes, this.controls, this.stage, this.sam]) part.draw(frame);
  }

  /** A model of numbers has columns of its own, in place of the usual ones. */
  drawNumbers(/** @type {Frame} */ frame) {
    const { numbers } = frame.scene;
    if (numbers) this.numbers ??= new NumberPanel((values, settled = true) => this.change(values, settled));
    const columns = numbers ? [this.numbers.side, this.numbers.centre] : this.columns;
    if (columns[0].parentNode !== this.node) this.node.replaceChildren(...columns, this.gallery.node);
    if (numbers) this.numbers.draw(frame);
    return Boolean(numbers);
  }

  /** Python's mask for as long as it is the mask of what is on screen, else a coarse one, if a mask is in sight. */
  mask(maps, present) {
    const { scene, view, received } = this;
    const labels = present.toSorted((a, b) => a - b);
    const wanted = maskRecipe(view, present, view.level === "sam" ? "refined" : view.level);
    if (received && recipeOf(received) === wanted) return received;
    if (scene.numbers || (view.tab !== "mask" && !view.window)) return { level: "coarse" };
    this.coarseChanged([scene, wanted, maps[view.label]], () => {
      this.coarse = coarseMask(scene, maps, labels, view.threshold ?? scene.thresholds.argmax);
    });
    return this.coarse;
  }
}
