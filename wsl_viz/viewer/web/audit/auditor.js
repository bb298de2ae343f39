// An audit on screen: scores, tabs, and the corrections that the user asks for. Without a host it is a report.

import { chooser, el, setText, show } from "../core/dom.js";
import { Inspector } from "./inspector.js";
import { ComparePane, DuplicatesPane, ImagesPane, SuspectsPane } from "./panes.js";
import { ReliancePane } from "./reliance.js";
import { counted, figureOf, pushButton } from "./words.js";

const AUDIT_TABS = {
  concepts: ["What it relies on", ReliancePane],
  images: ["Images", ImagesPane],
  suspects: ["Suspect labels", SuspectsPane],
  duplicates: ["Duplicates", DuplicatesPane],
  compare: ["Two models", ComparePane],
};
const FIRST_VIEW = { tab: "concepts", name: "", split: "", outcome: "", order: "file", concept: 0, change: "" };

export class Auditor {
  /** `host`, if there is one, has `send(wanted)`, the names of `rivals`, and a larger `photo` of the opened image. */
  constructor(parent, { name, album, findings }, host = null, view = {}) {
    Object.assign(this, { name, album, findings, host, view: { ...FIRST_VIEW, ...view } });
    this.images = new Map(album.images.map((image) => [image.index, image]));
    this.wanted = { corrections: findings.corrections, against: findings.otherName ?? "" };
    this.panes = Object.fromEntries(Object.entries(AUDIT_TABS).map(([tab, [, Pane]]) => [tab, new Pane(this)]));
    const titles = Object.fromEntries(Object.keys(AUDIT_TABS).map((tab) => [tab, ""]));
    this.tabs = chooser("View", titles, (tab) => this.change({ tab }));
    this.figures = el(".figures", { "data-testid": "figures", role: "status" });
    this.made = el("ol");
    this.summary = el("summary", { "data-testid": "corrections" });
    this.undoing = pushButton("Undo", () => this.wish({ corrections: this.wanted.corrections.slice(0, -1) }));
    this.log = el(".log", {}, el("details", {}, this.summary, this.made), host ? this.undoing : "");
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
  get contenders() {
    const { otherName, corrections } = this.findings;
    return otherName ? [otherName, this.name + (corrections.length ? ", corrected" : "")] : ["Before", "After"];
  }

  verdict(image) {
    return this.findings.now.images[image.index];
  }

  labelsOf(image) {
    const last = this.wanted.corrections.findLast((one) => one.kind === "relabel" && one.file === image.file);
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
    if (!this.album.sharp) this.host?.send(this.wanted);
  }

  explore(image, name) {
    this.host.send({ ...this.wanted, explore: { image: image.index, name } });
  }

  wish(changes) {
    this.wanted = { ...this.wanted, ...changes };
    this.host.send(this.wanted);
    this.draw();
  }

  correct(correction) {
    const said = correction.kind === "relabel" ? this.wanted.corrections.slice(-1) : this.wanted.corrections;
    if (said.some((one) => JSON.stringify(one) === JSON.stringify(correction))) return;
    this.wish({ corrections: [...this.wanted.corrections, correction] });
  }

  isMuted(concept) {
    return this.wanted.corrections.some((one) => one.concept === concept);
  }

  setMuted(concept, muted) {
    if (muted) this.correct({ kind: "mute", concept });
    else this.wish({ corrections: this.wanted.corrections.filter((one) => one.concept !== concept) });
  }

  relabel(image, names) {
    this.correct({ kind: "relabel", file: image.file, names });
  }

  exclude(image) {
    this.correct({ kind: "exclude", file: image.file });
  }

  draw() {
    const { album, findings, view } = this;
    const counts = {
      suspects: this.suspects.filter((one) => one.doubt > 0.5).length,
      duplicates: album.duplicates.length,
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
    const { corrections, against } = this.wanted;
    const refitting = JSON.stringify(corrections) !== JSON.stringify(findings.corrections);
    setText(this.summary, refitting ? "Refitting…" : counted(corrections.length, "correction"));
    show(this.log, refitting || corrections.length);
    this.undoing.disabled = !corrections.length;
    this.node.ariaBusy = refitting || against !== (findings.otherName ?? "");
    this.panes[view.tab].draw();
    this.inspector.draw();
  }

  drawFindings() {
    const { figure, now, before, sentences, notes } = this.findings;
    const scores = Object.entries(now.figures).map(([split, value]) => {
      const was = before?.[split] ?? value;
      const earlier = figureOf(was) === figureOf(value) ? "" : el("span.was", {}, `${figureOf(was)} → `);
      return el("span.score", { "data-split": split }, `${split} `, earlier, el("b", {}, figureOf(value)));
    });
    this.figures.replaceChildren(el("span.note", {}, figure), ...scores);
    this.made.replaceChildren(...sentences.map((sentence) => el("li", {}, sentence)));
    const more = notes.length > 1 ? ` (and ${notes.length - 1} more)` : "";
    const others = notes.slice(1).map((note) => el("p", {}, note));
    this.notes.replaceChildren(el("summary", {}, `${notes[0]}${more}`), ...others);
    show(this.notes, notes.length);
  }
}
