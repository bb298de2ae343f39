// What a model relies on: for each class, its concepts as rows of patches, by their share of h+ and of h-.

import { el, percent, pushButton, whenChanged } from "../core/dom.js";
import { coverage, Overlay } from "./overlay.js";
import { conceptTitle, figureOf } from "./text.js";

const WHOLE_DETAIL = 96;
const NOTABLE_SHARE = 0.05; // of a class's evidence
const NOTABLE_CHANGE = 0.1; // of a probability
const OPEN_ROWS = 3;
const OPEN_SHARE = 0.7; // rows are folded away once those above them hold this much

function shareOf(rows) {
  return rows.reduce((sum, row) => sum + row.share, 0);
}

function openRows(rows) {
  return rows.slice(0, OPEN_ROWS).filter((_, place) => shareOf(rows.slice(0, place)) < OPEN_SHARE);
}

/** Mutes a concept, or takes that back. Nothing in a report, which cannot refit. */
export function muteButton(app, id) {
  if (!app.host) return "";
  // The second click of a double click would take the first one back, or land on the row that has moved up.
  const button = pushButton("", (event) => event.detail < 2 && app.setMuted(id, !app.isMuted(id)), ".mute");
  button.dataset.concept = id;
  return button;
}

/** Bring the buttons under `node` in line with what the user has asked for, which may be ahead of the refit. */
export function drawMuteButtons(app, node) {
  for (const button of node.querySelectorAll(".mute")) {
    const muted = app.isMuted(Number(button.dataset.concept));
    button.textContent = muted ? "Count it again" : "Ignore this pattern";
    button.classList.toggle("undo", muted);
  }
}

export class ReliancePane {
  constructor(app) {
    this.app = app;
    this.scroller = this.node = el(".reliance", { tabindex: "0", role: "group", "aria-label": "What it relies on" });
    this.changed = whenChanged();
  }

  draw() {
    const { findings } = this.app;
    this.changed([findings], () => {
      this.concepts = new Map(findings.concepts.map((concept) => [concept.id, concept]));
      const { scrollTop } = this.node;
      const focused = this.node.matches(":focus-within");
      const sections = findings.reliance.map((one) => this.classSection(one));
      this.node.replaceChildren(this.otherBackgrounds(), ...sections, this.everyConcept());
      this.node.scrollTop = scrollTop;
      if (focused) this.node.focus({ preventScroll: true }); // the button that had the focus is gone
    });
    drawMuteButtons(this.app, this.node);
  }

  /** Once one background is ignored, a model turns to the others. */
  otherBackgrounds() {
    const { app, concepts } = this;
    if (![...concepts.values()].some((one) => one.muted && one.background)) return "";
    const isLeft = ({ id }) => concepts.get(id).background && !concepts.get(id).muted;
    const [worst] = app.findings.reliance
      .map(({ name, plus }) => ({ name, rows: plus.filter(isLeft) }))
      .sort((a, b) => shareOf(b.rows) - shareOf(a.rows));
    const rows = worst?.rows.filter((row) => row.share >= NOTABLE_SHARE) ?? [];
    if (shareOf(rows) < 2 * NOTABLE_SHARE) return "";
    const ids = rows.map((row) => row.id);
    const ignore = (event) => event.detail < 2 && app.muteAll(ids);
    const words = `${percent(shareOf(rows))} of the evidence for ${worst.name} still lies on what looks like background. Ignoring only one class's background can make the model worse.`;
    return el(
      ".advice",
      { "data-testid": "other-background", role: "status" },
      ...rows.slice(0, OPEN_ROWS).map((row) => this.whole(row.id, row.patches)),
      el("p", {}, words),
      app.host ? pushButton(`Ignore concept${ids.length > 1 ? "s" : ""} ${ids.join(", ")} too`, ignore) : "",
    );
  }

  /** The concept, tinted in the one of its examples' images that it covers most. */
  whole(id, own, against = false) {
    const places = own.length ? own : this.concepts.get(id).patches;
    const images = places.map(([image]) => this.app.images.get(image)).filter(Boolean);
    const [image] = images.sort((a, b) => coverage(b, id) - coverage(a, id));
    if (!image) return "";
    const overlay = new Overlay(WHOLE_DETAIL);
    overlay.tintConcept(this.app.imageSet, image, id, against);
    return el(".whole", { "data-testid": "whole" }, overlay.node);
  }

  classSection(found) {
    const share = shareOf(openRows(found.plus));
    const these = openRows(found.plus).length > 1 ? "these patterns" : "this pattern";
    const behind = shareOf(found.plus.filter(({ id }) => this.concepts.get(id).background));
    const [part, place] = behind > 0.5 ? [behind, "what looks like background"] : [share, these];
    const claim = share ? `: ${percent(part)} of its evidence lies on ${place}` : ": no pattern speaks for it";
    const against = found.minus.length ? "Against it (h−), in the other images" : "No evidence against it (h−) counts";
    return el(
      "section.class",
      { "data-testid": "reliance", "data-name": found.name },
      this.side("plus", el("h2", {}, el("b", {}, found.name), claim), found),
      this.side("minus", el("h3", {}, against), found),
    );
  }

  side(kind, heading, found) {
    const open = openRows(found[kind]);
    const rows = (some) => some.map((row) => this.evidenceRow(row, found.name, kind === "minus"));
    const node = el(`.side.${kind}`, {}, heading, ...rows(open));
    const rest = found[kind].slice(open.length);
    if (rest.length) {
      const details = el("details", {}, el("summary", {}, `${rest.length} more, with ${percent(shareOf(rest))}`));
      details.ontoggle = () => {
        if (details.children.length === 1) details.append(...rows(rest));
        drawMuteButtons(this.app, details);
      };
      node.append(details);
    }
    return node;
  }

  evidenceRow(row, name, against) {
    const concept = this.concepts.get(row.id);
    const bar = el("i.bar");
    bar.style.setProperty("--share", row.share);
    const [now, then] = [row.probability, row.without].map(percent);
    const measure = [el("b", {}, percent(row.share)), bar];
    const moves = Math.abs(row.probability - row.without) >= NOTABLE_CHANGE;
    return this.conceptRow(concept, row.patches, measure, moves ? [`${name} ${now} → ${then}`] : [], against);
  }

  conceptRow(concept, own, measure, changes = [], against = false) {
    const { app } = this;
    const { figure, overall, patches } = app.findings;
    const places = own.length ? own : concept.patches;
    const strip = el(
      "button.strip",
      { type: "button", title: "See where it lies in each image", onclick: () => app.showConcept(concept.id) },
      this.whole(concept.id, own, against),
      ...places.map((place) => el("img.patch", { src: patches[place], alt: "", loading: "lazy" })),
    );
    strip.ariaLabel = `Show where concept ${concept.id} lies`;
    // A figure that stays the same would make a shortcut look harmless, when other patterns only stand in for it.
    const moves = concept.without !== null && figureOf(overall) !== figureOf(concept.without);
    const lines = [...changes, ...(moves ? [`${figure} ${figureOf(overall)} → ${figureOf(concept.without)}`] : [])];
    const title = `With this pattern blanked in the images of ${app.imageSet.split}, and no retraining. A class's figure is its mean probability.`;
    const without = el(
      "span.note.without",
      { title },
      lines.length && !concept.muted ? ["Without it:", ...lines].join("\n") : "",
    );
    return el(
      concept.muted ? ".concept.muted" : ".concept",
      { "data-testid": "concept", "data-concept": concept.id },
      el(".measure", {}, ...measure, el("span.note", {}, conceptTitle(concept))),
      strip,
      el(".act", {}, muteButton(app, concept.id), without),
    );
  }

  everyConcept() {
    const rows = this.app.findings.concepts.map((concept) =>
      this.conceptRow(concept, [], [el("b", {}, percent(concept.area))]),
    );
    return el(
      "section.every",
      {},
      el(
        "h2",
        {},
        el("b", {}, "Every pattern"),
        ", by its share of all regions. A pattern, or concept, is a group of regions that look alike.",
      ),
      ...rows,
    );
  }
}
