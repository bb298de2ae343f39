// The tabs that are a row of controls over a grid of cards.

import { chooser, el, picker, plural, setText, show, whenChanged } from "../core/dom.js";
import { changeCard, duplicateCard, imageCard, NARROW_CARD, suspectCard, WIDE_CARD } from "./cards.js";
import { coverage } from "./overlay.js";
import { drawMuteButtons, muteButton } from "./reliance.js";
import { VirtualGrid } from "./virtual-grid.js";
import { conceptTitle, figureOf } from "./text.js";

const ORDERS = { file: "In file order", sure: "Most confident first", unsure: "Least confident first" };

class GridPane {
  constructor(app, size, card) {
    this.app = app;
    this.grid = new VirtualGrid(size, () => card(app));
    this.scroller = this.grid.node;
    this.bar = el(".bar-row");
    this.node = el(".pane", {}, this.bar, this.grid.node);
  }

  /** A change of what the grid holds, which starts again from its top. */
  filter(changes) {
    this.scroller.scrollTop = 0;
    this.app.change(changes);
  }
}

function heatKey(app) {
  const ramp = el("span.ramp");
  ramp.style.background = `linear-gradient(to right, ${app.imageSet.colours.diverging.join()})`;
  const muted = el("span", {}, el("i.key.shaded"), "ignored");
  const node = el(".legend", {}, el("span", {}, "against", ramp, "for"), muted);
  return Object.assign(node, { muted });
}

export class ImagesPane extends GridPane {
  constructor(app) {
    super(app, NARROW_CARD, imageCard);
    this.pickers = {
      name: picker("Class", (name) => this.filter({ name })),
      split: picker("Split", (split) => this.filter({ split })),
      outcome: picker("Right or wrong", (outcome) => this.filter({ outcome })),
      order: picker("Order", (order) => this.filter({ order })),
      concept: picker("Overlay", (concept) => this.filter({ concept: Number(concept) })),
    };
    this.count = el("span.note", { "data-testid": "count" });
    this.muting = el("span");
    this.key = heatKey(app);
    this.bar.append(...Object.values(this.pickers), this.muting, this.count, this.key);
    this.conceptChanged = whenChanged();
  }

  draw() {
    const { imageSet, findings, view } = this.app;
    const named = (values) => values.map((value) => [value, value]);
    const offers = {
      name: [["", "Every class"], ...named(imageSet.classes)],
      split: [["", "Every split"], ...named([...new Set(imageSet.images.map((image) => image.split))])],
      outcome: Object.entries({ "": "Right and wrong", right: "Right", wrong: "Wrong" }),
      order: Object.entries({ ...ORDERS, file: view.concept ? "Most of it first" : ORDERS.file }),
      concept: [["0", "Show evidence"], ...findings.concepts.map((one) => [`${one.id}`, `Show ${conceptTitle(one)}`])],
    };
    for (const [name, pairs] of Object.entries(offers)) this.pickers[name].offer(pairs, `${view[name]}`);
    this.conceptChanged([view.concept], () => {
      this.muting.replaceChildren(view.concept ? muteButton(this.app, view.concept) : "");
      this.covered = view.concept && new Map(imageSet.images.map((image) => [image, coverage(image, view.concept)]));
    });
    drawMuteButtons(this.app, this.muting);
    show(this.key, !view.concept);
    show(this.key.muted, findings.hasMuted);
    const images = this.chosen();
    const sampled =
      imageSet.images.length < imageSet.count ? `, of a sample of all ${imageSet.count.toLocaleString("en")}` : "";
    setText(this.count, plural(images.length, imageSet.kind) + sampled);
    this.grid.fill(
      images.map((image) => ({ image })),
      "No image fits these filters.",
    );
  }

  chosen() {
    const { app, covered } = this;
    const { name, split, outcome, order } = app.view;
    const images = app.imageSet.images.filter(
      (image) =>
        (!name || app.findings.labels[image.index].includes(name)) &&
        (!split || image.split === split) &&
        (!outcome || app.prediction(image).right === (outcome === "right")) &&
        (!covered || covered.get(image)),
    );
    if (order === "file") return covered ? images.sort((a, b) => covered.get(b) - covered.get(a)) : images;
    const sign = order === "sure" ? -1 : 1;
    return images.sort((a, b) => sign * (app.prediction(a).probability - app.prediction(b).probability));
  }
}

export class SuspectsPane extends GridPane {
  constructor(app) {
    super(app, WIDE_CARD, suspectCard);
    const method = `Each ${app.imageSet.kind} of ${app.imageSet.split} is judged by a classifier that was trained on all the others. The most doubtful come first.`;
    this.bar.append(el("span.note", {}, method));
  }

  draw() {
    const items = this.app.suspects.map((suspect) => ({ ...suspect, image: this.app.images.get(suspect.image) }));
    this.grid.fill(
      items.filter((item) => item.image),
      "Every image is excluded.",
    );
  }
}

export class DuplicatesPane extends GridPane {
  constructor(app) {
    super(app, WIDE_CARD, duplicateCard);
    this.bar.append(el("span.note", {}, "One photograph in two splits makes a score look better than it is."));
  }

  draw() {
    const { imageSet, images } = this.app;
    const items = imageSet.duplicates.map((one) => ({ ...one, pair: [images.get(one.first), images.get(one.second)] }));
    this.grid.fill(
      items.filter((item) => item.pair.every(Boolean)),
      "No near-duplicates were found.",
    );
  }
}

export class ComparePane extends GridPane {
  constructor(app) {
    super(app, WIDE_CARD, changeCard);
    this.against = picker("Compare with", (against) => app.compareWith(against));
    this.kinds = chooser("Images", { fixed: "", broken: "", all: "" }, (change) => this.filter({ change }));
    this.scores = el("span.scores", { "data-testid": "both-scores" });
    this.bar.append(app.host ? this.against : "", this.kinds, this.scores);
  }

  draw() {
    const { imageSet, findings, view, host, against, modelNames } = this.app;
    const { now, other } = findings;
    const first = findings.corrections.length ? "Compare with the original" : "Choose a second model";
    if (host) this.against.offer([["", first], ...host.rivals.map((name) => [name, `Compare with ${name}`])], against);
    const judged = (other ? imageSet.images : []).map((image) => {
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
    const scores = both.map((split) => {
      const figures = new Set([other, now].map((one) => figureOf(one.figures[split])));
      return `${split} ${[...figures].join(" → ")}`;
    });
    setText(this.scores, other ? `${modelNames.join(" → ")}: ${scores.join(" · ")}` : "");
    const nothing = host?.rivals.length ? "Make a correction, or choose a second model," : "Make a correction";
    this.grid.fill(kinds[chosen], other ? `No image is ${chosen}.` : `${nothing} to see what changes.`);
  }
}
