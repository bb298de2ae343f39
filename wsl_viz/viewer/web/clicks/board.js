// A class from a few clicks. The browser owns the clicks and draws them at once; Python answers with the maps.

import { el, keepChildren, percent, rounded, setAttribute, setPressed, setText, show } from "../core/dom.js";
import { listenForPointing } from "../widgets/pointing.js";
import { MarkedPicture } from "./marked.js";
import { ClickPanel } from "./panel.js";

const POLL_MS = 300; // while Python is still encoding photos
const EMPTY_DRAFT = { name: "", clicks: [] };

export class Board {
  constructor(parent, data, report) {
    this.report = report;
    this.shows = true;
    this.turn = data.turn;
    this.answer = {};
    this.panel = new ClickPanel(this, data);
    this.title = el("strong");
    this.chance = el("span", { "data-testid": "clicked-probability" });
    this.credit = el("small.note");
    this.large = new MarkedPicture(192);
    this.listen(this.large.frame);
    this.photos = el(".click-photos", { role: "group", "aria-label": "Photos" });
    this.node = el(
      ".board",
      { "data-testid": "board", onkeydown: (event) => this.shortcut(event) },
      this.panel.node,
      el(".click-stage", {}, el("p.heading", {}, this.title, this.chance, this.credit), this.large.node),
      this.photos,
    );
    parent.append(el(".wsl", {}, this.node));
    this.update(data);
  }

  get draft() {
    return this.board.drafts[this.board.chosen];
  }

  listen(frame) {
    frame.dataset.testid = "clicked-photo";
    listenForPointing(this.large, "The photo to click on.", {
      shows: () => this.shows,
      done: ({ path, shows }) => this.addClick(this.board.photo, path.at(-1), shows),
    });
  }

  shortcut(event) {
    if (event.key === "z" && (event.ctrlKey || event.metaKey)) this.undo();
  }

  update(data) {
    const moved = data.moves !== this.data?.moves;
    this.data = data;
    if (moved) Object.assign(this, { board: data.board, turn: data.turn });
    if (data.board.chosen === this.board.chosen) this.answer = data;
    this.poll();
    this.draw();
  }

  /** An answer that says nothing new never arrives, so each question sets up the next. */
  poll() {
    clearTimeout(this.polling);
    if (this.data.waiting) this.polling = setTimeout(() => this.send(), POLL_MS);
  }

  send(more = {}) {
    if (!this.node.isConnected) return;
    this.poll();
    this.report({ moves: this.data.moves, turn: this.turn, board: this.board, ...more });
  }

  change(values) {
    if ("chosen" in values) Object.assign(this, { answer: {}, shows: true });
    this.board = { ...this.board, ...values };
    this.turn += 1;
    this.send();
    this.draw();
  }

  changeDraft(values) {
    this.change({ drafts: this.board.drafts.with(this.board.chosen, { ...this.draft, ...values }) });
  }

  addClick(photo, point, shows) {
    const { clicks } = this.draft;
    const [x, y] = point.map((share) => rounded(share, 4));
    if (clicks.length < this.data.limits.clicks) this.changeDraft({ clicks: [...clicks, { photo, x, y, shows }] });
  }

  undo() {
    this.changeDraft({ clicks: this.draft.clicks.slice(0, -1) });
  }

  addDraft() {
    this.change({ drafts: [...this.board.drafts, EMPTY_DRAFT], chosen: this.board.drafts.length });
  }

  removeDraft() {
    const others = this.board.drafts.filter((draft) => draft !== this.draft);
    this.change({ drafts: others.length ? others : [EMPTY_DRAFT], chosen: Math.max(0, others.length - 1) });
  }

  openPhoto(photo) {
    this.change({ photo });
  }

  useTool(shows) {
    this.shows = shows;
    this.draw();
  }

  draw() {
    const { board, draft, data, shows } = this;
    const { gallery, colours, shown, large, credits } = data.pictures;
    const { maps = {}, suggestion } = this.answer;
    const current = data.turn === this.turn;
    setAttribute(this.node, "aria-busy", String(!current || data.waiting > 0));
    this.panel.draw({ board, draft, data, shows, current, gallery });
    const marked = (card) => {
      const asked = suggestion?.photo === card.id && suggestion.point;
      return { card, colours, map: maps[card.id], clicks: draft.clicks, asked };
    };
    const chance = (card) => (maps[card.id] ? percent(maps[card.id].probability) : "");

    const open = gallery.find((card) => card.id === board.photo);
    this.large.draw({ ...marked(open), source: shown === open.id ? large : open.thumbnail });
    setText(this.title, draft.name.trim() || "A new class");
    setText(this.chance, chance(open));
    setText(this.credit, open.id in credits ? `Photo: ${credits[open.id]}` : open.name);
    keepChildren(this.photos, gallery.length, () => this.photoButton()).forEach((button, i) => {
      const card = gallery[i];
      Object.assign(button, { value: card.id, title: card.name });
      button.picture.draw(marked(card));
      setPressed(button, card === open);
      button.classList.toggle("found", maps[card.id]?.probability > 0.5);
      setText(button.chance, chance(card));
      show(button.chance, maps[card.id]);
    });
  }

  photoButton() {
    const picture = new MarkedPicture(48);
    const chance = el("span.chance");
    const open = () => this.openPhoto(button.value);
    const button = el("button.photo-choice", { type: "button", onclick: open }, picture.node, chance);
    return Object.assign(button, { picture, chance });
  }
}
