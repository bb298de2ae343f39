// Lesson 8: a head that learnt the ground under some beetles is caught out, looked into, and mended.

import { AUDIT_LINK, ConceptStage, lettered, verdictOf } from "./beetles.js";
import { chooser, el, percent, setPressed, setText, show, toggled } from "../core/dom.js";
import { listed } from "./parts.js";

const HOW_MANY = ["Nearly all", "About half", "Hardly any"];
const MENDED = 0.9; // of what setting all the grounds aside achieves

function howMany(right, count) {
  return right > 0.75 * count ? 0 : right >= 0.25 * count ? 1 : 2;
}

function rightAmong(answers) {
  return answers.filter(({ label, said }) => label === said).length;
}

export class ShortcutLesson {
  constructor({ classes, learned, val, test }, change) {
    Object.assign(this, { classes, learned, sets: { val, test } });
    this.start = { shown: "val" };
    this.solution = { shown: "test" };
    this.controls = [chooser("Pictures", { val: "Held out", test: "Grounds swapped" }, (shown) => change({ shown }))];
    const tile = (answer) =>
      el(
        answer.said === answer.label ? "figure.answered" : "figure.answered.mistaken",
        {},
        el("img", { src: answer.photo, alt: `A ${classes[answer.label]} beetle` }),
        el("figcaption", {}, verdictOf(classes, answer)),
      );
    this.sheets = { val: el(".answer-sheet", {}, ...val.map(tile)), test: el(".answer-sheet", {}, ...test.map(tile)) };
    this.tally = el("b", { "data-testid": "tally" });
    this.stage = el(".loose", {}, this.sheets.val, this.sheets.test, el("p.tally", {}, this.tally));
  }

  reached({ shown }) {
    return shown === "test";
  }

  draw({ shown }) {
    const { classes, learned, sets } = this;
    const [held, swapped] = [sets.val, sets.test].map((set) => `${rightAmong(set)} of ${set.length}`);
    const found = howMany(rightAmong(sets.test), sets.test.length);
    this.controls[0].press(shown);
    for (const [name, sheet] of Object.entries(this.sheets)) show(sheet, name === shown);
    setText(this.tally, `${shown === "val" ? held : swapped} right`);
    const moral = [
      "So it does look at the beetles.",
      "So the ground sways it as much as the beetle does.",
      "Its answer follows the ground, not the beetle.",
    ][found];
    return {
      title: "Right for the wrong reason",
      idea: `A head has just learnt ${listed(classes)} beetles from ${learned} pictures. Of those held out, it gets ${held} right.`,
      question: `In ${sets.test.length} new pictures, each kind sits on the other's ground. How many does it get right?`,
      choices: HOW_MANY,
      correct: [found],
      hint: "Show the new pictures.",
      answer: `${swapped}. ${moral} The held-out score could not tell: those pictures pair beetle and ground as the training ones do.`,
    };
  }
}

export class RelianceLesson {
  constructor({ classes, concepts, ...evidence }, change) {
    Object.assign(this, evidence, { classes, concepts: lettered(concepts) });
    this.start = { label: "" };
    this.solution = { label: "0" };
    const choices = Object.fromEntries(classes.map((name, label) => [label, `Evidence for ${name}`]));
    this.controls = [chooser("Evidence", choices, (label) => change({ label }))];
    this.view = new ConceptStage(this.concepts, this.pictures);
    this.stage = this.view.node;
  }

  reached({ label }) {
    return label === this.solution.label;
  }

  draw(state) {
    const { classes, concepts, shares, onBeetle } = this;
    const label = state.label === "" ? null : Number(state.label);
    this.controls[0].press(state.label);
    this.view.drawRows(label === null ? "Share of h+" : `Share of h+ for ${classes[label]}`, shares[label]);
    this.view.drawPlates(this.pictures, (picture) => [classes[picture.label], "", label]);
    const leaders = shares.map((own) => concepts.reduce((best, one) => (own[one.id] > own[best.id] ? one : best)));
    const gives = leaders.map(
      ({ id, letter, ground }, c) =>
        `${letter}, ${ground ? "a ground" : "part of a beetle"}, gives ${percent(shares[c][id])} of h+ for ${classes[c]}`,
    );
    const { letter, gathers } = concepts.at(-1);
    const gathered = gathers > 1 ? `, and ${letter} gathers ${gathers} more` : "";
    const moral = onBeetle < 0.5 ? " A label never says where to look, and the ground was easier." : "";
    return {
      title: "Find the shortcut",
      idea: `Regions of the training pictures that look alike make a concept. Each row shows one${gathered}.`,
      question: `Which concept gives the most evidence (h+) for “${classes[0]}”?`,
      choices: concepts.map(({ letter }) => letter),
      correct: [concepts.indexOf(leaders[0])],
      hint: "Show the evidence for each class.",
      answer: `${gives.join("; ")}. Of the regions in h+, ${percent(onBeetle)} lie on a beetle.${moral}`,
      links: [AUDIT_LINK],
    };
  }
}

/** Each choice of concepts is a refit, which the lesson has to `want` and then `receive` from Python. */
export class MendingLesson {
  constructor({ classes, learned, concepts, trials }, change) {
    Object.assign(this, { classes, learned, concepts: lettered(concepts), trials: new Map() });
    [this.before, this.after] = trials;
    for (const trial of trials) this.receive(trial);
    this.start = { muted: [] };
    this.solution = { muted: this.after.muted };
    const toggle = (id) => change({ muted: toggled(this.muted, id).sort((a, b) => a - b) });
    this.switches = this.concepts.map(({ id, letter }) =>
      el("button", { type: "button", onclick: () => toggle(id) }, letter),
    );
    this.controls = [el(".chooser", { role: "group", "aria-label": "Set aside" }, ...this.switches)];
    this.view = new ConceptStage(this.concepts, this.before.pictures);
    this.concepts.forEach(({ id }, i) => {
      this.view.rows[i].onclick = () => toggle(id);
    });
    this.tally = el("b", { "data-testid": "tally" });
    this.stage = el(".loose.mending", {}, this.view.node, el("p.tally", { "aria-live": "polite" }, this.tally));
  }

  want({ muted }) {
    return this.trials.has(muted.join()) ? null : muted;
  }

  receive(trial) {
    this.trials.set(trial.muted.join(), trial);
  }

  reached({ muted }) {
    return muted.length > 0 && this.trials.get(muted.join())?.right >= MENDED * this.after.right;
  }

  draw({ muted }) {
    const { classes, concepts, before, after } = this;
    const trial = this.trials.get(muted.join());
    this.muted = muted;
    this.shown = trial?.pictures ? trial : (this.shown ?? before);
    const { shares, pictures } = this.shown;
    this.switches.forEach((button, i) => {
      setPressed(button, muted.includes(concepts[i].id));
    });
    const mean = shares[0].map((_, id) => shares.reduce((sum, own) => sum + own[id], 0) / shares.length);
    this.view.drawRows("Share of h+, over both classes", mean, muted);
    this.view.drawPlates(pictures, (picture) => [verdictOf(classes, picture), "", picture.said]);
    this.stage.classList.toggle("refitting", !trial);
    const tally = trial?.pictures && `With the grounds swapped: ${trial.right} of ${trial.count} right`;
    setText(this.tally, tally || trial?.fault || "Refitting…");
    return {
      title: "Remove the shortcut",
      idea: "A concept that is set aside counts for nothing, in any picture, and the head is fitted again without it.",
      question: `Set the grounds aside, and refit on the same ${this.learned} pictures. How many swapped ones come out right?`,
      choices: HOW_MANY,
      correct: [howMany(after.right, after.count)],
      hint: "Set aside the concepts that are not the beetle.",
      answer: this.outcome(this.shown === before ? after : this.shown),
      links: [AUDIT_LINK],
    };
  }

  outcome({ muted, right, count, onBeetle }) {
    const { before, after } = this;
    const letters = (ids) => listed(this.concepts.filter(({ id }) => ids.includes(id)).map(({ letter }) => letter));
    let moral = "It took no new picture and no new label.";
    if (right < MENDED * after.right) moral = `Without ${letters(after.muted)} it gets ${after.right}.`;
    else if (onBeetle < MENDED * after.onBeetle) moral = "The rest is still ground: set that aside too.";
    return `Without ${letters(muted)} it gets ${right} of ${count}, against ${before.right} before. Of the regions in h+, ${percent(onBeetle)} lie on a beetle, against ${percent(before.onBeetle)}. ${moral}`;
  }
}
