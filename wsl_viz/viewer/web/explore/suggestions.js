// What the class search offers for a name that the model lacks: to make it a class, and the nearest names there are.

import { el, show, whenChanged } from "../core/dom.js";

const OFFERED = 4;
const NEAR = 0.55;

function letterPairs(text) {
  return new Set(Array.from({ length: text.length + 1 }, (_, i) => ` ${text} `.slice(i, i + 2)));
}

/** From 0 to 1. A slip of the keys keeps most pairs of letters, and a related name often shares a word. */
function similarity(query, name) {
  if (query === name) return 1;
  const ours = letterPairs(query);
  const theirs = letterPairs(name);
  const spelling = (2 * [...ours].filter((pair) => theirs.has(pair)).length) / (ours.size + theirs.size);
  const words = name.split(/[ _,-]+/);
  // The last word of a name says what the thing is: a coffee cup is a cup.
  const shared = query.split(" ").findLastIndex((word) => word.length > 2 && words.includes(word));
  const byWord = shared < 0 ? 0 : query.endsWith(` ${words.at(-1)}`) || query === words.at(-1) ? 0.7 : NEAR;
  return 0.99 * Math.max(spelling, byWord + 0.25 * spelling);
}

export class Suggestions {
  /** `ask({ words })` asks for new classes, and `ask({ model, name })` for a model's class. */
  constructor(ask) {
    this.ask = ask;
    this.changed = whenChanged();
    this.node = el(".offers", { "data-testid": "offers" });
  }

  /** `listed` are the names that the ranking shows for this text already. */
  draw(typed, scene, catalog, listed) {
    this.changed([typed, scene, catalog], () => {
      const query = typed.toLowerCase();
      const missing = query && !listed.some((name) => name.toLowerCase() === query);
      this.words = missing && catalog?.words ? typed : "";
      this.node.replaceChildren(...(missing ? this.offers(query, scene, catalog, listed) : []));
      show(this.node, this.node.children.length);
    });
  }

  offers(query, scene, catalog, listed) {
    const own = scene.classes.filter((name) => !listed.includes(name));
    const near = Object.entries({ ...catalog?.models, [scene.model]: own })
      .flatMap(([model, names]) => names.map((name) => ({ model, name, by: similarity(query, name.toLowerCase()) })))
      .filter((one) => one.by >= NEAR)
      .sort((a, b) => b.by - a.by || Number(b.model === scene.model) - Number(a.model === scene.model))
      .filter((one, i, all) => all.findIndex((other) => other.name === one.name) === i)
      .slice(0, OFFERED);
    const buttons = near.map(({ model, name }) =>
      el(
        "button.near",
        { type: "button", title: `${name}, in ${model}`, onclick: () => this.ask({ model, name }) },
        el("span", {}, name),
        el("span.note", {}, model === scene.model ? "here" : `in ${model}`),
      ),
    );
    const title = /^not\s/.test(query) ? `Add “${this.words}” to this class` : `Make “${this.words}” a class`;
    const make = el("button.make", { type: "button", onclick: () => this.make() }, title);
    return [...(this.words ? [make] : []), ...(near.length ? [el("p.note", {}, "Near matches")] : []), ...buttons];
  }

  make() {
    if (this.words) this.ask({ words: this.words });
  }
}
