// What the screens of lesson 8 share: the concepts as rows of patches, and a few beetles with their evidence.

import { el, percent, setText, show } from "../core/dom.js";
import { extent } from "./parts.js";
import { Legend, Figure } from "../widgets/picture.js";
import { Scene } from "../core/scene.js";

export const AUDIT_LINK = { title: "Open in Audit", page: "Audit" };

export function predictionText(classes, { label, said }) {
  return `${said === label ? "✓" : "✕"} ${classes[said]}`;
}

export function lettered(concepts) {
  return concepts.map((concept, i) => ({ ...concept, letter: String.fromCharCode(65 + i) }));
}

export class ConceptStage {
  constructor(concepts, pictures) {
    this.concepts = concepts;
    this.rows = concepts.map(({ letter, patches }) => {
      const bar = el("span.bar", {}, el("i"), el("b"));
      const images = patches.map((src) => el("img", { src, alt: `A patch of concept ${letter}` }));
      return Object.assign(el(".concept", { "data-testid": "concept" }, el("b", {}, letter), ...images, bar), { bar });
    });
    this.heading = el("p.note");
    this.subplots = pictures.map(() => new Figure(64));
    this.legend = new Legend();
    this.scenes = new WeakMap();
    this.node = el(
      ".concepts-beside",
      {},
      el(".concept-rows", {}, this.heading, ...this.rows),
      el(".beetle-subplots", {}, ...this.subplots.map((subplot) => subplot.figure), this.legend.node),
    );
  }

  /** `shares` are by concept id. Without them, each bar asks. */
  drawRows(heading, shares, muted = []) {
    setText(this.heading, heading);
    this.concepts.forEach(({ id }, i) => {
      const row = this.rows[i];
      const isMuted = muted.includes(id);
      row.classList.toggle("muted", isMuted);
      row.bar.firstChild.style.width = `${shares && !isMuted ? 100 * shares[id] : 0}%`;
      setText(row.bar.lastChild, isMuted ? "ignored" : shares ? percent(shares[id]) : "?");
    });
  }

  /** `captionOf(picture)` gives a subplot's title and caption, and the label whose map it shows, if any. */
  drawSubplots(pictures, captionOf) {
    if (!this.scenes.has(pictures))
      this.scenes.set(
        pictures,
        pictures.map(({ scene }) => new Scene(scene)),
      );
    const scenes = this.scenes.get(pictures);
    const limit = extent(...scenes.flatMap((scene) => scene.maps));
    const mapped = pictures.map((picture, i) => {
      const subplot = this.subplots[i];
      const scene = scenes[i];
      const [title, caption, label] = captionOf(picture);
      subplot.describe(scene, title, caption);
      if (label !== null) subplot.evidence(scene.maps[label], { ...scene.own, k_minus: 0 }, limit);
      else {
        subplot.layer([], 1, 1, () => {});
        subplot.mark();
      }
      return label !== null;
    });
    this.legend.draw(scenes[0], limit);
    show(this.legend.scale, mapped.includes(true));
  }
}
