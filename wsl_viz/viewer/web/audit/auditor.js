// An audit on screen: scores, tabs, and the corrections that the user asks for. Without a host it is a report.

import { el, keepChildren, plural, pushButton, setText, show, tabBar } from "../core/dom.js";
import { EditHistory, sameCorrection } from "../core/history.js";
import { Inspector } from "./inspector.js";
import { ComparePane, DuplicatesPane, ImagesPane, SuspectsPane } from "./panes.js";
import { ReliancePane } from "./reliance.js";
import { figureOf } from "./text.js";

/** @type {Record<string, [title: string, pane: new (auditor: Auditor) => any]>} */
const AUDIT_TABS = {
  concepts: ["What it relies on", ReliancePane],
  images: ["Images", ImagesPane],
  suspects: ["Suspect labels", SuspectsPane],
  duplicates: ["Duplicates", DuplicatesPane],
  compare: ["Two models", ComparePane],
};
const FIRST_VIEW = { tab: "concepts", name: "", split: "", outcome: "", order: "file", concept: 0, change: "" };

export class Auditor {
  /** `host`, if there is one, has `send()`, the names of `rivals`, and a larger `photo` of the opened image. */
  constructor(parent, { name, imageSet, findings }, host = null, view = {}, edits = {}) {
    this.name = name;
    this.imageSet = imageSet;
    this.findings = findings;
    this.host = host;
    /** @type {typeof FIRST_VIEW & Record<string, any>} */
    this.view = { ...FIRST_VIEW, ...view };
    this.images = new Map(imageSet.images.map((image) => [image.index, image]));
    this.history = new EditHistory(findings.corrections, edits);
    this.sentences = findings.sentences;
    this.against = findings.otherName ?? "";
    this.failed = false;
    this.panes = Object.fromEntries(Object.entries(AUDIT_TABS).map(([tab, [, Pane]]) => [tab, new Pane(this)]));
    const titles = Object.fromEntries(Object.keys(AUDIT_TABS).map((tab) => [tab, ""]));
    this.tabs = tabBar("View", titles, (tab) => this.change({ tab }));
    this.figures = el(".figures", { "data-testid": "figures", role: "status" });
    this.made = el("ol");
    this.summary = el("summary", { "data-testid": "corrections" });
    this.undoing = pushButton("Undo", () => this.request(() => this.history.undo()));
    this.redoing = pushButton("Redo", () => this.request(() => this.history.redo()));
    this.log = el(
      ".log",
      {},
      el("details", {}, this.summary, this.made),
      ...(host ? [this.undoing, this.redoing] : []),
    );
    this.notes = el("details.notes.note");
    this.inspector = new Inspector(this);
    const panes = Object.values(this.panes).map((pane) => pane.node);
    const head = el("header", {}, this.tabs, this.figures, this.log);
    this.node = el(".wsl", {}, el(".auditor", {}, head, this.notes, ...panes, this.inspector.node));
    parent.append(this.node);
    this.draw();
    this.panes[this.view.tab].scroller.scrollTop = view.scrollTop ?? 0;
  }

  /** The view with how far it is scrolled: all that it takes to come back to the same place. */
  get place() {
    return { ...this.view, scrollTop: this.panes[this.view.tab].scroller.scrollTop };
  }

  get suspects() {
    return this.findings.suspects.filter((suspect) => !this.findings.excluded.includes(suspect.image));
  }

  /** The names of the other model and of this one. */
  get modelNames() {
    const { otherName, corrections } = this.findings;
    return otherName ? [otherName, this.name + (corrections.length ? ", corrected" : "")] : ["Before", "After"];
  }

  prediction(image) {
    return this.findings.now.images[image.index];
  }

  labelsOf(image) {
    const last = this.history.corrections.findLast((one) => one.kind === "relabel" && one.file === image.file);
    return last?.names ?? this.findings.labels[image.index];
  }

  change(changes) {
    Object.assign(this.view, changes);
    this.draw();
  }

  showConcept(concept) {
    this.change({ ...FIRST_VIEW, tab: "images", concept });
    this.panes.images.scroller.scrollTop = 0;
    this.panes.images.scroller.focus({ preventScroll: true });
  }

  open(image, name) {
    this.change({ opened: image.index, openedName: name });
    if (!this.imageSet.fullSize) this.host?.send();
  }

  explore(image, name) {
    this.host.send({ explore: [image.index, name] });
  }

  /** Make a change that Python has to follow. */
  request(change = () => {}) {
    change();
    this.host.send();
    this.draw();
  }

  compareWith(name) {
    this.against = name;
    this.request();
  }

  correct(correction, replaced = []) {
    if (this.history.corrections.some((one) => sameCorrection(one, correction))) return;
    this.request(() => this.history.edit(replaced, [correction]));
  }

  takeBack(correction) {
    this.request(() => this.history.edit([correction], []));
  }

  isMuted(concept) {
    return this.history.corrections.some((one) => one.concept === concept);
  }

  setMuted(concept, muted) {
    if (muted) this.correct({ kind: "mute", concept });
    else this.takeBack({ kind: "mute", concept });
  }

  muteAll(concepts) {
    const mutes = concepts.filter((concept) => !this.isMuted(concept)).map((concept) => ({ kind: "mute", concept }));
    if (mutes.length) this.request(() => this.history.edit([], mutes));
  }

  relabel(image, names) {
    const earlier = this.history.corrections.filter((one) => one.kind === "relabel" && one.file === image.file);
    this.correct({ kind: "relabel", file: image.file, names }, earlier);
  }

  exclude(image) {
    this.correct({ kind: "exclude", file: image.file });
  }

  draw() {
    const { imageSet, findings, view } = this;
    const counts = {
      suspects: this.suspects.filter((one) => one.doubt > 0.5).length,
      duplicates: imageSet.duplicates.length,
    };
    for (const button of this.tabs.children) {
      const count = counts[button.value];
      setText(button, AUDIT_TABS[button.value][0] + (count ? ` (${count.toLocaleString("en")})` : ""));
      show(button, button.value !== "compare" || this.host || findings.other);
    }
    this.tabs.press(view.tab);
    for (const [tab, pane] of Object.entries(this.panes)) show(pane.node, tab === view.tab);
    if (this.drawn !== findings) this.drawFindings();
    this.drawn = findings;
    this.drawCorrections();
    this.panes[view.tab].draw();
    this.inspector.draw();
  }

  drawCorrections() {
    const { corrections, known, past, future } = this.history;
    const { findings, failed } = this;
    const behind = JSON.stringify(corrections) !== JSON.stringify(findings.corrections);
    const count = plural(corrections.length, "correction");
    setText(this.summary, !behind ? count : failed ? `${count}, not applied` : "Refitting…");
    show(this.log, behind || corrections.length || past.length || future.length);
    this.undoing.disabled = !(corrections.length || past.length);
    this.redoing.disabled = !future.length;
    this.node.ariaBusy = !failed && (behind || this.against !== (findings.otherName ?? ""));
    const row = () => el("li", {}, el("span"), this.host ? pushButton("Take back", () => {}) : "");
    keepChildren(this.made, known.length, row).forEach(({ children: [sentence, button] }, place) => {
      setText(sentence, this.sentences[place]);
      if (!button) return;
      // The second click of a double click would land on the row that has moved up.
      button.onclick = (event) => event.detail < 2 && this.takeBack(known[place]);
      button.disabled = !corrections.some((one) => sameCorrection(one, known[place]));
    });
    show(this.made, known.length);
  }

  drawFindings() {
    const { figure, now, before, notes } = this.findings;
    // The lowest score leads, since a shortcut shows only in the split that lacks it.
    const first = (split) => before?.[split] ?? now.figures[split];
    const splits = Object.entries(now.figures).sort(([a], [b]) => first(a) - first(b));
    const scores = splits.map(([split, value]) => {
      const was = before?.[split] ?? value;
      const earlier = figureOf(was) === figureOf(value) ? "" : el("span.was", {}, `${figureOf(was)} → `);
      return el("span.score", { "data-split": split }, `${split} `, earlier, el("b", {}, figureOf(value)));
    });
    this.figures.replaceChildren(el("span.note", {}, figure), ...scores);
    const more = notes.length > 1 ? ` (and ${notes.length - 1} more)` : "";
    const others = notes.slice(1).map((note) => el("p", {}, note));
    this.notes.replaceChildren(el("summary", {}, `${notes[0]}${more}`), ...others);
    show(this.notes, notes.length);
  }
}
