// What a model relies on: for each class, its concepts as rows of patches, by their share of h+ and of h-.

import { el, percent, whenChanged } from "../core/dom.js";
import { conceptTitle, figureOf, pushButton } from "./words.js";

const MEAN = " The probability is the class's, averaged over the images that this row is drawn from.";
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
    button.textContent = muted ? "Count it again" : "Not evidence";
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
      const [{ scrollTop }, focused] = [this.node, this.node.matches(":focus-within")];
      this.node.replaceChildren(...findings.reliance.map((one) => this.classSection(one)), this.everyConcept());
      this.node.scrollTop = scrollTop;
      if (focused) this.node.focus({ preventScroll: true }); // the button that had the focus is gone
    });
    drawMuteButtons(this.app, this.node);
  }

  classSection(found) {
    const share = shareOf(openRows(found.plus));
    const claim = share ? `: ${percent(share)} of the evidence for it is these patches` : ": no concept speaks for it";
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
    const rows = (some) => some.map((row) => this.evidenceRow(row));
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

  evidenceRow(row) {
    const concept = this.concepts.get(row.id);
    const bar = el("i.bar");
    bar.style.setProperty("--share", row.share);
    const [now, then] = [row.probability, row.without].map(percent);
    const measure = [el("b", {}, percent(row.share)), bar];
    return this.conceptRow(concept, row.patches, measure, `\nProbability ${now} → ${then}`);
  }

  conceptRow(concept, own, measure, change = "") {
    const { app } = this;
    const { figure, overall, patches } = app.findings;
    const places = own.length ? own : concept.patches;
    const strip = el(
      "button.strip",
      { type: "button", title: "See where it lies in each image", onclick: () => app.showConcept(concept.id) },
      ...places.map((place) => el("img", { src: patches[place], alt: "", loading: "lazy" })),
    );
    strip.ariaLabel = `Show where concept ${concept.id} lies`;
    const known = concept.without !== null && !concept.muted;
    const without = el(
      "span.note.without",
      { title: `With these regions blank in every image of ${app.album.split}, and no refit.${change && MEAN}` },
      known ? `Without it:\n${figure} ${figureOf(overall)} → ${figureOf(concept.without)}${change}` : "",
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
      el("h2", {}, el("b", {}, "Every concept"), ", by its share of all regions"),
      ...rows,
    );
  }
}
