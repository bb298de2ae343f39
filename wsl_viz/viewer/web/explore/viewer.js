// The viewer. It owns the view while it is on screen: a change redraws at once, and Python hears of it afterwards.

import { Curve } from "../widgets/curve.js";
import { chooser, el, keepChildren, setPressed, setText, show, toggled, whenChanged } from "../core/dom.js";
import { Equation } from "../widgets/equation.js";
import { Answer } from "./findings.js";
import { boxPath } from "../core/grid.js";
import { Held } from "../core/held.js";
import { MaskLegend, coarseMask, paintMask, receivedMask } from "../widgets/masks.js";
import { Modalities } from "../widgets/modalities.js";
import { reaching } from "../widgets/objects.js";
import { Offers } from "./offers.js";
import { Picture } from "../widgets/picture.js";
import { Ranking } from "../widgets/ranking.js";
import { Scene } from "../core/scene.js";
import { SLIDERS, Slider } from "../widgets/sliders.js";
import { Stage } from "./stage.js";

const RANKED_ROWS = 12;
const REPORT_DELAY_MS = 60; // a held arrow key settles at every step
const WHEEL_DELAY_MS = 150;

export class Viewer {
  /** `report(view)` tells Python. Without it the viewer stands alone. */
  constructor(parent, data, report) {
    this.report = report;
    this.page = location.pathname;
    this.held = new Held();
    const change = (values, settled = true) => this.change(values, settled);
    const choose = (label) => change({ label, off: [] });

    const { kPlus, kMinus, alpha, beta, maps, opacity } = SLIDERS;
    this.sliders = [kPlus, kMinus, alpha, beta, maps, opacity].map((spec) => new Slider(spec, change));
    this.presets = chooser("Presets", data.presetTitles, (name) => change(data.presets[name]));
    const reset = () => change({ ...this.scene.own, maps: this.scene.ownMaps, off: [], threshold: null });
    this.reset = el("button", { type: "button", "data-testid": "reset", onclick: reset }, "Reset to the model's own");
    this.calibration = el("p.note", { "data-testid": "calibration" });
    this.curve = new Curve();

    this.equation = new Equation();
    this.gallery = el(".gallery", { role: "group", "aria-label": "Photos" });
    this.stage = new Stage(change, data.levels, Boolean(report));

    this.search = el("input", {
      type: "search",
      "aria-label": "Search the classes",
      oninput: () => this.draw(),
      onkeydown: (event) => {
        event.stopPropagation(); // Streamlit has single-key shortcuts
        if (event.key !== "Enter" || event.isComposing) return;
        if (this.offers.words && (this.scene.typed || !this.ranking.rows.firstChild)) this.offers.make();
        else this.ranking.chooseFirst();
      },
    });
    this.offers = new Offers((wish) => {
      this.search.value = "";
      if (wish.model === this.scene.model) return choose(this.scene.classes.indexOf(wish.name));
      this.wish = { ...wish, serial: performance.now() };
      this.draw();
      this.tell();
    });
    this.ranking = new Ranking(choose);
    this.verdict = el("p.note.warning", { "data-testid": "own-verdict" });
    this.answer = new Answer(change);
    this.remark = el("p.note");
    this.thumbnail = new Picture();
    this.maskTitle = el("span", { "data-testid": "mask-level" });
    this.maskLegend = new MaskLegend((label) => change({ hidden: toggled(this.view.hidden, label) }));
    const enlarge = { type: "button", title: "Show the mask large", onclick: () => change({ tab: "mask" }) };

    this.node = el(
      ".viewer",
      { "data-testid": "viewer" },
      el(
        ".controls",
        {},
        ...this.sliders.map((slider) => slider.node),
        this.presets,
        this.reset,
        this.calibration,
        this.curve.node,
      ),
      el(
        ".centre",
        {},
        this.equation.node,
        this.stage.tabs,
        el(".middle", {}, this.gallery, this.stage.main),
        this.stage.under,
        this.stage.strip,
      ),
      el(
        ".classes",
        {},
        this.answer.node,
        this.verdict,
        this.search,
        this.ranking.node,
        this.remark,
        this.offers.node,
        el("button.mask-card", enlarge, this.maskTitle, this.thumbnail.node),
        this.maskLegend.node,
      ),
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
      if (!this.scene.typed) this.search.value = ""; // else the next name may be half typed
      const count = this.scene.classes.length.toLocaleString("en");
      const invitation = this.scene.typed ? "Type another class" : "Search, or type any class";
      this.search.placeholder = data.catalog?.words ? invitation : `Search ${count} classes`;
      show(this.search, this.scene.classes.length > 1 || data.catalog);
      // Python holds the mask back until the evidence is on screen.
      if (this.report) this.change({}, true);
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
    this.drawGallery();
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
    this.view = { ...this.view, ...values };
    if (Object.keys(values).length || this.view.tab === "whatif") this.draw();
    clearTimeout(this.pending);
    if (settled && this.report) {
      this.pending = setTimeout(() => this.tell(), "window" in values ? WHEEL_DELAY_MS : REPORT_DELAY_MS);
    }
  }

  tell() {
    this.report({ scene: this.scene.id, view: this.view, held: this.held.ids, wish: this.wish });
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
    const mask = scene.peaks ? reaching(data.found, threshold) : this.mask(maps, result.present);

    this.node.style.setProperty("--opacity", view.opacity);
    this.node.classList.toggle("loading", view.photo !== data.view.photo);
    this.node.classList.toggle("peaks", Boolean(scene.peaks));
    this.drawControls(reduced);
    this.curve.draw(map, regions);
    this.equation.draw(scene.classes[view.label], result.byLabel[view.label], view, regions, scene.scope);
    this.stage.draw({
      scene,
      view,
      data,
      map,
      regions,
      result,
      mask,
      threshold,
      modalities,
      live: Boolean(this.report),
    });
    this.answer.draw(scene, result);
    this.drawRanking(result);
    this.thumbnail.setScene(scene);
    paintMask(this.thumbnail, mask, { ...view, objects: view.objects && !scene.peaks });
    this.thumbnail.setPath("hover", view.window ? boxPath(this.stage.picture.shown) : "");
    setText(this.maskTitle, `Mask · ${data.levels[mask.level]?.toLowerCase() ?? "coarse"}`);
    this.maskLegend.draw(scene, { ...result, present: scene.peaks ? mask.present : result.present }, view);
  }

  /** Python's mask for as long as it is the mask of what is on screen, else a coarse one. */
  mask(maps, present) {
    const { scene, view, received } = this;
    const labels = present.toSorted((a, b) => a - b);
    const reduction = view.off.length ? [view.label, view.maps, view.off] : null;
    const wanted = JSON.stringify([labels, view.level, view.threshold, reduction]);
    if (
      received &&
      JSON.stringify([received.present, received.level, received.threshold, received.reduction]) === wanted
    ) {
      return received;
    }
    this.coarseChanged([scene, wanted, maps[view.label]], () => {
      this.coarse = coarseMask(scene, maps, labels, view.threshold ?? scene.thresholds.argmax);
    });
    return this.coarse;
  }

  drawControls(reduced) {
    const { scene, view, data } = this;
    for (const slider of this.sliders) {
      slider.draw(scene, view);
      if (slider.spec === SLIDERS.beta) show(slider.node, view.beta);
    }
    this.presets.press(Object.keys(data.presets).find((name) => scene.samePooling(data.presets[name], view)));
    const own = scene.samePooling(scene.own, view) && !reduced && !scene.scope;
    this.calibration.classList.toggle("warning", !own);
    const setting = scene.typed ? "the setting made for words" : "the setting it was trained with";
    setText(
      this.calibration,
      scene.scope
        ? `These scores (${scene.scope}) are not the model's own answer: probabilities are uncalibrated.`
        : own
          ? `This is ${setting}.`
          : `Not ${setting}: probabilities are uncalibrated.`,
    );
  }

  drawRanking(result) {
    const { scene, view } = this;
    const query = this.search.value.trim().toLowerCase();
    const name = (one) => scene.classes[one.label].toLowerCase();
    let shown = result.ranked;
    if (query) {
      shown = shown
        .filter((one) => name(one).includes(query))
        .sort((a, b) => (name(b) === query) - (name(a) === query));
    }
    shown = shown.slice(0, query || shown.length > 30 ? RANKED_ROWS : undefined);
    const chosen = result.byLabel[view.label];
    this.ranking.draw(scene, query || shown.includes(chosen) ? shown : [...shown, chosen], view.label);
    setText(this.verdict, scene.ownAnswer);
    const among = scene.multiLabel ? "" : ", and percentages are among those";
    const left = scene.kept ? `This file holds ${scene.classes.length} of ${scene.kept.of} classes${among}.` : "";
    setText(this.remark, shown.length ? left : "No class has that name.");
    const listed = shown.map((one) => scene.classes[one.label]);
    this.offers.draw(this.search.value.trim(), scene, this.data.catalog, listed);
  }

  drawGallery() {
    const photos = this.data.gallery ?? [];
    const make = () => {
      const button = el(
        "button",
        { type: "button", onclick: () => this.change({ photo: button.value }, true) },
        el("img"),
      );
      return button;
    };
    keepChildren(this.gallery, photos.length, make).forEach((button, i) => {
      const { id, name, thumbnail } = photos[i];
      if (button.value !== id) Object.assign(button.firstChild, { src: thumbnail, alt: name });
      Object.assign(button, { value: id, title: name });
      setPressed(button, id === this.data.view.photo);
    });
    show(this.gallery, photos.length);
  }
}
