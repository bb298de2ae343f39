// The cards that an audit's grids hold. An item has an `image` of the image set, and more as its card needs.

import { el, percent, pushButton, setText, show } from "../core/dom.js";
import { Overlay } from "./overlay.js";
import { answerOf, namesOf } from "./text.js";

const TILE_DETAIL = 64;
export const NARROW_CARD = { width: 160, height: 212 };
export const WIDE_CARD = { width: 380, height: 252 };

/** A picture that opens its image, over a line of text. */
class Panel {
  constructor(app) {
    this.overlay = new Overlay(TILE_DETAIL);
    this.line = el("p.line");
    const open = el(
      "button.open",
      { type: "button", onclick: () => app.open(this.image, this.name) },
      this.overlay.node,
    );
    this.node = el(".panel", {}, open, this.line);
    this.app = app;
  }

  /** Without a `name`, the photo is bare. */
  draw(image, prediction, name, text, right = null) {
    this.image = image;
    this.name = name;
    this.overlay.showClass(this.app.imageSet, image, prediction, name);
    this.say(text, right);
  }

  say(text, right) {
    setText(this.line, text);
    this.line.title = text;
    this.line.dataset.right = right ?? "";
  }
}

function fileLine() {
  const name = el("bdi");
  const node = el("p.note.file", {}, name);
  node.draw = (file) => {
    setText(name, file);
    node.title = file;
  };
  return node;
}

export function imageCard(app) {
  const panel = new Panel(app);
  const file = fileLine();
  const label = el("p.line.note");
  const explore = pushButton("Explore", () => app.explore(panel.image, panel.name), ".explore");
  const node = el(".card", { "data-testid": "tile" }, panel.node, label, file, app.host ? explore : "");
  const draw = ({ image }) => {
    const { imageSet, findings, view } = app;
    const prediction = app.prediction(image);
    Object.assign(panel, { image, name: Object.hasOwn(prediction.maps, view.name) ? view.name : prediction.best });
    if (view.concept) panel.overlay.showConcept(imageSet, image, view.concept);
    else panel.overlay.showClass(imageSet, image, prediction, panel.name);
    panel.say(answerOf(imageSet, prediction), prediction.right);
    const excluded = findings.excluded.includes(image.index);
    setText(
      label,
      `${excluded ? "Excluded" : "Label"}: ${namesOf(imageSet, findings.labels[image.index])} · ${image.split}`,
    );
    file.draw(image.file);
    node.classList.toggle("excluded", excluded);
  };
  return { node, draw };
}

/** Two panels side by side over a row for a file's name and some buttons. */
function pairCard(app, testid, draw) {
  const parts = { left: new Panel(app), right: new Panel(app), file: fileLine() };
  parts.buttons = [0, 1].map(() => pushButton("", () => {}));
  const foot = el(".foot", {}, parts.file, ...(app.host ? parts.buttons : []));
  const node = el(".card.pair", { "data-testid": testid }, parts.left.node, parts.right.node, foot);
  return { node, draw: (item) => draw(item, parts) };
}

function offer(button, title, onclick, visible = true) {
  setText(button, title);
  Object.assign(button, { title, onclick });
  show(button, visible);
}

export function suspectCard(app) {
  return pairCard(app, "suspect", ({ image, suggested, doubt }, { left, right, file, buttons }) => {
    const { imageSet } = app;
    const prediction = app.prediction(image);
    const labels = app.findings.labels[image.index];
    const disputed = [...suggested, ...labels].find((name) => suggested.includes(name) !== labels.includes(name));
    const other = namesOf(imageSet, suggested);
    left.draw(image, prediction, undefined, `Labelled ${namesOf(imageSet, labels)}`);
    const text = disputed ? `Looks like ${other}, ${percent(doubt)}` : `Probably right, ${percent(1 - doubt)}`;
    right.draw(image, prediction, disputed ?? prediction.best, text, disputed ? false : null);
    file.draw(image.file);
    offer(buttons[0], `Label it ${other}`, () => app.relabel(image, suggested), disputed !== undefined);
    offer(buttons[1], "Exclude", () => app.exclude(image));
  });
}

export function duplicateCard(app) {
  return pairCard(app, "duplicate", ({ pair, likeness }, { left, right, file, buttons }) => {
    [left, right].forEach((panel, side) => {
      const image = pair[side];
      const excluded = app.findings.excluded.includes(pair[side].index);
      panel.draw(image, app.prediction(image), undefined, `${excluded ? "Excluded" : image.split} · ${image.file}`);
      offer(buttons[side], `Exclude ${side ? "right" : "left"}`, () => app.exclude(image), !excluded);
    });
    const leak = pair[0].split !== pair[1].split;
    file.draw(
      `${leak ? "In two splits" : "In one split"} · ${likeness === 1 ? "the same" : `${percent(likeness)} alike`}`,
    );
    file.classList.toggle("warning", leak);
  });
}

export function changeCard(app) {
  return pairCard(app, "change", ({ image }, { left, right, file, buttons }) => {
    const { imageSet, findings } = app;
    [left, right].forEach((panel, side) => {
      const prediction = (side ? findings.now : findings.other).images[image.index];
      panel.draw(
        image,
        prediction,
        prediction.best,
        `${app.modelNames[side]}: ${answerOf(imageSet, prediction)}`,
        prediction.right,
      );
    });
    file.draw(`${image.file} · labelled ${namesOf(imageSet, findings.labels[image.index])}`);
    for (const button of buttons) show(button, false);
  });
}
