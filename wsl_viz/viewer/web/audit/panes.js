// The tabs that are a row of controls over a shelf of cards.

import { chooser, el, setText, show, whenChanged } from "../core/dom.js";
import { changeCard, duplicateCard, imageCard, NARROW_CARD, suspectCard, WIDE_CARD } from "./cards.js";
import { coverage } from "./overlay.js";
import { drawMuteButtons, muteButton } from "./reliance.js";
import { Shelf } from "./shelf.js";
import { conceptTitle, counted, figureOf, picker } from "./words.js";

const ORDERS = { file: "In file order", sure: "Most confident first", unsure: "Least confident first" };

class ShelfPane {
  constructor(app, size, card) {
    this.app = app;
    this.shelf = new Shelf(size, () => card(app));
    this.scroller = this.shelf.node;
    this.bar = el(".bar-row");
    this.node = el(".pane", {}, this.bar, this.shelf.node);
  }

  /** A change of what the shelf holds, which starts again from its top. */
  filter(changes) {
    this.scroller.scrollTop = 0;
    this.app.change(changes);
  }
}

function heatKey(app) {
  const ramp = el("span.ramp");
  ramp.style.background = `linear-gradient(to right, ${app.album.colours.diverging.join()})`;
  const aside = el("span", {}, el("i.key.shaded"), "set aside");
  const node = el(".legend", {}, el("span", {}, "against", ramp, "for"), aside);
  return Object.assign(node, { aside });
}

export class ImagesPane extends ShelfPane {
  constructor(app) {
    super(app, NARROW_CARD, imageCard);
    this.pickers = {
      name: picker("Class", (name) => this.filter({ name })),
      split: picker("Split", (split) => this.filter({ split })),
      outcome: picker("Right or wrong", (outcome) => this.filter({ outcome })),
      order: picker("Order", (order) => this.filter({ order })),
      concept: picker("Overlay", (concept) => this.filter({ concept: Number(concept) })),
    };
    [this.count, this.muting, this.key] = [el("span.note", { "data-testid": "count" }), el("span"), heatKey(app)];
    this.bar.append(...Object.values(this.pickers), this.muting, this.count, this.key);
    this.conceptChanged = whenChanged();
  }

  draw() {
    const { album, findings, view } = this.app;
    const named = (values) => values.map((value) => [value, value]);
    const offers = {
      name: [["", "Every class"], ...named(album.classes)],
      split: [["", "Every split"], ...named([...new Set(album.images.map((image) => image.split))])],
      outcome: Object.entries({ "": "Right and wrong", right: "Right", wrong: "Wrong" }),
      order: Object.entries({ ...ORDERS, file: view.concept ? "Most of it first" : ORDERS.file }),
      concept: [["0", "Show evidence"], ...findings.concepts.map((one) => [`${one.id}`, `Show ${conceptTitle(one)}`])],
    };
    for (const [name, pairs] of Object.entries(offers)) this.pickers[name].offer(pairs, `${view[name]}`);
    this.conceptChanged([view.concept], () => {
      this.muting.replaceChildren(view.concept ? muteButton(this.app, view.concept) : "");
      this.covered = view.concept && new Map(album.images.map((image) => [image, coverage(image, view.concept)]));
    });
    drawMuteButtons(this.app, this.muting);
    show(this.key, !view.concept);
    show(this.key.aside, findings.setsAside);
    const images = this.chosen();
    const sampled = album.images.length < album.count ? `, of a sample of all ${album.count.toLocaleString("en")}` : "";
    setText(this.count, counted(images.length, "image") + sampled);
    this.shelf.fill(
      images.map((image) => ({ image })),
      "No image fits these filters.",
    );
  }

  chosen() {
    const { app, covered } = this;
    const { name, split, outcome, order } = app.view;
    const images = app.album.images.filter(
      (image) =>
        (!name || app.findings.labels[image.index].includes(name)) &&
        (!split || image.split === split) &&
        (!outcome || app.verdict(image).right === (outcome === "right")) &&
        (!covered || covered.get(image)),
    );
    if (order === "file") return covered ? images.sort((a, b) => covered.get(b) - covered.get(a)) : images;
    const sign = order === "sure" ? -1 : 1;
    return images.sort((a, b) => sign * (app.verdict(a).probability - app.verdict(b).probability));
  }
}

export class SuspectsPane extends ShelfPane {
  constructor(app) {
    super(app, WIDE_CARD, suspectCard);
    const method = `Each image of ${app.album.split} is judged by a fit to all the others. The most doubtful come first.`;
    this.bar.append(el("span.note", {}, method));
  }

  draw() {
    const items = this.app.suspects.map((suspect) => ({ ...suspect, image: this.app.images.get(suspect.image) }));
    this.shelf.fill(
      items.filter((item) => item.image),
      "Every image is excluded.",
    );
  }
}

export class DuplicatesPane extends ShelfPane {
  constructor(app) {
    super(app, WIDE_CARD, duplicateCard);
    this.bar.append(el("span.note", {}, "One photograph in two splits makes a score look better than it is."));
  }

  draw() {
    const { album, images } = this.app;
    const items = album.duplicates.map((one) => ({ ...one, pair: [images.get(one.first), images.get(one.second)] }));
    this.shelf.fill(
      items.filter((item) => item.pair.every(Boolean)),
      "No near-duplicates were found.",
    );
  }
}

export class ComparePane extends ShelfPane {
  constructor(app) {
    super(app, WIDE_CARD, changeCard);
    this.against = picker("Compare with", (against) => app.wish({ against }));
    this.kinds = chooser("Images", { fixed: "", broken: "", all: "" }, (change) => this.filter({ change }));
    this.scores = el("span.scores", { "data-testid": "both-scores" });
    this.bar.append(app.host ? this.against : "", this.kinds, this.scores);
  }

  draw() {
    const { album, findings, view, host, wanted, contenders } = this.app;
    const { now, other } = findings;
    const first = findings.corrections.length ? "Compare with the original" : "Choose a second model";
    if (host)
      this.against.offer([["", first], ...host.rivals.map((name) => [name, `Compare with ${name}`])], wanted.against);
    const judged = (other ? album.images : []).map((image) => {
      return { image, was: other.images[image.index].right, is: now.images[image.index].right };
    });
    const kinds = {
      fixed: judged.filter(({ was, is }) => was === false && is === true),
      broken: judged.filter(({ was, is }) => was === true && is === false),
      all: judged,
    };
    const chosen = view.change || Object.keys(kinds).find((kind) => kinds[kind].length) || "all";
    for (const button of this.kinds.children) {
      const title = { fixed: "Fixed", broken: "Broken", all: "All" }[button.value];
      setText(button, `${title} ${kinds[button.value].length.toLocaleString("en")}`);
    }
    this.kinds.press(chosen);
    show(this.kinds, other);
    const both = Object.keys(other?.figures ?? {}).filter((split) => split in now.figures);
    const scores = both.map((split) => `${split} ${figureOf(other.figures[split])} → ${figureOf(now.figures[split])}`);
    setText(this.scores, other ? `${contenders.join(" → ")}: ${scores.join(" · ")}` : "");
    const nothing = host?.rivals.length ? "Make a correction, or choose a second model," : "Make a correction";
    this.shelf.fill(kinds[chosen], other ? `No image is ${chosen}.` : `${nothing} to see what changes.`);
  }
}
