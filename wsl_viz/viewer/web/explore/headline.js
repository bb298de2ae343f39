// The answer, and why, above everything else.

import { el, setAttribute, setText, show } from "../core/dom.js";
import { inWords } from "./sentences.js";

export class Headline {
  constructor(change) {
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
    this.verdict = el("p.note.warning", { "data-testid": "own-verdict" });
    this.node = el(
      ".headline",
      { "data-testid": "headline" },
      el("h2", { "aria-live": "polite" }, title, " ", scope),
      second,
      el("p.why", {}, evidence, " ", turn),
      this.unfamiliar,
      this.verdict,
    );
  }

  draw(frame) {
    const [{ scene }, words] = [frame, inWords(frame)];
    for (const [name, node] of Object.entries(this.parts)) setText(node, words[name]);
    setAttribute(this.node, "data-kind", words.kind);
    show(this.parts.second, words.second);
    setText(this.verdict, scene.ownAnswer);
    show(this.verdict, scene.ownAnswer);
    // A finder has seen its own classes, though they too are unlike the normal images.
    setText(this.unfamiliar, `Unlike ${words.kind === "found" ? "any normal image" : "anything I saw"}: show where`);
    show(this.unfamiliar, scene.finder?.unfamiliar);
  }
}
