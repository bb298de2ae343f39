// The cards that an audit's shelves hold. An item has an `image` of the album, and more as its card needs.

import { el, percent, setText, show } from "../core/dom.js";
import { Overlay } from "./overlay.js";
import { answerOf, namesOf, pushButton } from "./words.js";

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
  draw(image, verdict, name, text, right = null) {
    Object.assign(this, { image, name });
    this.overlay.showClass(this.app.album, image, verdict, name);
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
  const [panel, file, label] = [new Panel(app), fileLine(), el("p.line.note")];
  const explore = pushButton("Explore", () => app.explore(panel.image, panel.name), ".explore");
  const node = el(".card", { "data-testid": "tile" }, panel.node, label, file, app.host ? explore : "");
  const draw = ({ image }) => {
    const [{ album, findings, view }, verdict] = [app, app.verdict(image)];
    Object.assign(panel, { image, name: Object.hasOwn(verdict.maps, view.name) ? view.name : verdict.best });
    if (view.concept) panel.overlay.showConcept(album, image, view.concept);
    else panel.overlay.showClass(album, image, verdict, panel.name);
    panel.say(answerOf(album, verdict), verdict.right);
    const excluded = findings.excluded.includes(image.index);
    setText(
      label,
      `${excluded ? "Excluded" : "Label"}: ${namesOf(album, findings.labels[image.index])} · ${image.split}`,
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
    const [{ album }, verdict, labels] = [app, app.verdict(image), app.findings.labels[image.index]];
    const disputed = [...suggested, ...labels].find((name) => suggested.includes(name) !== labels.includes(name));
    const other = namesOf(album, suggested);
    left.draw(image, verdict, undefined, `Labelled ${namesOf(album, labels)}`);
    const text = disputed ? `Looks like ${other}, ${percent(doubt)}` : `Probably right, ${percent(1 - doubt)}`;
    right.draw(image, verdict, disputed ?? verdict.best, text, disputed ? false : null);
    file.draw(image.file);
    offer(buttons[0], `Label it ${other}`, () => app.relabel(image, suggested), disputed !== undefined);
    offer(buttons[1], "Exclude", () => app.exclude(image));
  });
}

export function duplicateCard(app) {
  return pairCard(app, "duplicate", ({ pair, likeness }, { left, right, file, buttons }) => {
    [left, right].forEach((panel, side) => {
      const [image, excluded] = [pair[side], app.findings.excluded.includes(pair[side].index)];
      panel.draw(image, app.verdict(image), undefined, `${excluded ? "Excluded" : image.split} · ${image.file}`);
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
    const { album, findings } = app;
    [left, right].forEach((panel, side) => {
      const verdict = (side ? findings.now : findings.other).images[image.index];
      panel.draw(image, verdict, verdict.best, `${app.contenders[side]}: ${answerOf(album, verdict)}`, verdict.right);
    });
    file.draw(`${image.file} · labelled ${namesOf(album, findings.labels[image.index])}`);
    for (const button of buttons) show(button, false);
  });
}
