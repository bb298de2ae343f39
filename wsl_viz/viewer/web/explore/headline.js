// The answer, and why, above everything else.

import { el, pushButton, setAttribute, setText, show } from "../core/dom.js";
import { inWords } from "./sentences.js";

const BROADEST_MODEL = "imagenet";

export class Headline {
  /** `offers` has `model(name)` and `words()`, for a photo that shows none of this model's classes. */
  constructor(change, offers = null) {
    this.parts = {
      title: el("span", { "data-testid": "answer" }),
      scope: el("small"),
      second: el("p.second"),
      evidence: el("span"),
      turn: el("span"),
    };
    const { title, scope, second, evidence, turn } = this.parts;
    const look = { type: "button", "data-testid": "unfamiliar", onclick: () => change({ tab: "novelty" }) };
    this.unfamiliar = el("button.warning", look);
    this.mapNote = el("p.note", { "data-testid": "map-note" });
    this.broader = pushButton("", () => offers.model(BROADEST_MODEL));
    this.typing = pushButton("Type your own class", () => offers.words());
    this.offers = el(".elsewhere", { "data-testid": "elsewhere" }, this.broader, this.typing);
    this.node = el(
      ".headline",
      { "data-testid": "headline" },
      el("h2", { "aria-live": "polite" }, title, " ", scope),
      second,
      this.offers,
      el("p.why", {}, evidence, " ", turn),
      this.unfamiliar,
      this.mapNote,
    );
  }

  draw(/** @type {Frame} */ frame) {
    const { scene } = frame;
    const words = inWords(frame);
    for (const [name, node] of Object.entries(this.parts)) setText(node, words[name]);
    setAttribute(this.node, "data-kind", words.kind);
    show(this.parts.second, words.second);
    setText(this.mapNote, scene.mapNote);
    show(this.mapNote, scene.mapNote);
    // An anomaly detector has seen its own classes, though they too are unlike the normal images.
    const familiar = words.kind === "found" ? "any normal image" : "its training images";
    setText(this.unfamiliar, `Unlike ${familiar}: show where`);
    show(this.unfamiliar, scene.anomaly?.unfamiliar);
    this.drawOffers(frame, ["none", "unlike"].includes(words.kind) && !scene.anomaly);
  }

  drawOffers(/** @type {Frame} */ { scene, data: { catalog } }, wanted) {
    const broader = scene.model !== BROADEST_MODEL && catalog?.models[BROADEST_MODEL];
    show(this.offers, wanted && (broader || catalog?.words));
    show(this.broader, broader);
    show(this.typing, catalog?.words);
    if (broader) setText(this.broader, `Try ${BROADEST_MODEL}: ${broader.length.toLocaleString("en")} classes`);
  }
}
