// Lesson 8: a head that learnt the ground under some beetles is caught out, looked into, and mended.

import { AUDIT_LINK, ConceptStage, lettered, predictionText } from "./beetles.js";
import { chooser, el, listed, percent, setPressed, setText, show, toggled } from "../core/dom.js";

const HOW_MANY = ["Nearly all", "About half", "Hardly any"];
const CORRECTED_SHARE = 0.9; // of what setting all the grounds aside achieves

function howMany(right, count) {
  return right > 0.75 * count ? 0 : right >= 0.25 * count ? 1 : 2;
}

function rightAmong(answers) {
  return answers.filter(({ label, said }) => label === said).length;
}

export class ShortcutLesson {
  constructor({ classes, learned, val, test }, change) {
    this.classes = classes;
    this.learned = learned;
    this.sets = { val, test };
    this.start = { shown: "val" };
    this.solution = { shown: "test" };
    this.controls = [
      chooser("Pictures", { val: "Held out", test: "Backgrounds swapped" }, (shown) => change({ shown })),
    ];
    const tile = (answer) =>
      el(
        answer.said === answer.label ? "figure.answered" : "figure.answered.mistaken",
        {},
        el("img", { src: answer.photo, alt: `A ${classes[answer.label]} beetle` }),
        el("figcaption", {}, predictionText(classes, answer)),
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
    const conclusion = [
      "So it does look at the beetles.",
      "So the background sways it as much as the beetle does.",
      "Its answer follows the background, not the beetle.",
    ][found];
    return {
      title: "Right for the wrong reason",
      idea: `A head (the layer that scores regions) learned ${listed(classes)} beetles from ${learned} pictures. Others were held out, which means kept from training to test it. On those it gets ${held} right.`,
      question: `In ${sets.test.length} new pictures, each kind sits on the other's background. How many does it get right?`,
      choices: HOW_MANY,
      correct: [found],
      hint: "Show the new pictures.",
      answer: `${swapped}. ${conclusion} The held-out score could not tell: those pictures have the same backgrounds as the training ones.`,
    };
  }
}

export class RelianceLesson {
  constructor({ classes, concepts, shares, onBeetle, pictures }, change) {
    this.classes = classes;
    this.shares = shares;
    this.onBeetle = onBeetle;
    this.pictures = pictures;
    this.concepts = lettered(concepts);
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
    this.view.drawSubplots(this.pictures, (picture) => [classes[picture.label], "", label]);
    const leaders = shares.map((own) => concepts.reduce((best, one) => (own[one.id] > own[best.id] ? one : best)));
    const gives = leaders.map(
      ({ id, letter, ground }, c) =>
        `${letter}, ${ground ? "a background" : "part of a beetle"}, gives ${percent(shares[c][id])} of h+ for ${classes[c]}`,
    );
    const { letter, gathers } = concepts.at(-1);
    const gathered = gathers > 1 ? `, and ${letter} gathers ${gathers} more` : "";
    const conclusion = onBeetle < 0.5 ? " A label never says where to look, and the background was easier." : "";
    return {
      title: "Find the shortcut",
      idea: `A concept is a pattern: a group of regions that look alike. Each row shows one${gathered}.`,
      question: `Which concept gives the most evidence (h+) for “${classes[0]}”?`,
      choices: concepts.map(({ letter }) => letter),
      correct: [concepts.indexOf(leaders[0])],
      hint: "Show the evidence for each class.",
      answer: `${gives.join("; ")}. Of the regions in h+, ${percent(onBeetle)} lie on a beetle.${conclusion}`,
      links: [AUDIT_LINK],
    };
  }
}

/** Each choice of concepts is a refit, which the lesson has to `want` and then `receive` from Python. */
export class CorrectionLesson {
  constructor({ classes, learned, concepts, trials }, change) {
    this.classes = classes;
    this.learned = learned;
    this.concepts = lettered(concepts);
    this.trials = new Map();
    this.before = trials[0];
    this.after = trials[1];
    for (const trial of trials) this.receive(trial);
    this.start = { muted: [] };
    this.solution = { muted: this.after.muted };
    this.toggle = (id) => change({ muted: toggled(this.muted, id).sort((a, b) => a - b) });
    this.switches = this.concepts.map(({ id, letter }) =>
      el("button", { type: "button", onclick: () => this.toggle(id) }, letter),
    );
    this.controls = [el(".chooser", { role: "group", "aria-label": "Ignore" }, ...this.switches)];
    this.view = new ConceptStage(this.concepts, this.before.pictures);
    this.concepts.forEach(({ id }, i) => {
      this.view.rows[i].onclick = () => this.toggle(id);
    });
    this.tally = el("b", { "data-testid": "tally" });
    this.stage = el(".loose.correction", {}, this.view.node, el("p.tally", { "aria-live": "polite" }, this.tally));
  }

  want({ muted }) {
    return this.trials.has(muted.join()) ? null : muted;
  }

  receive(trial) {
    this.trials.set(trial.muted.join(), trial);
  }

  /** Up sets one more concept aside, the grounds first, and down puts the last one back. */
  nudge({ muted }, direction) {
    const order = [...new Set([...this.after.muted, ...this.concepts.map(({ id }) => id)])];
    const id = direction > 0 ? order.find((one) => !muted.includes(one)) : order.findLast((one) => muted.includes(one));
    if (id !== undefined) this.toggle(id);
  }

  reached({ muted }) {
    return muted.length > 0 && this.trials.get(muted.join())?.right >= CORRECTED_SHARE * this.after.right;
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
    this.view.drawSubplots(pictures, (picture) => [predictionText(classes, picture), "", picture.said]);
    this.stage.classList.toggle("refitting", !trial?.pictures);
    const tally = trial?.pictures && `With the backgrounds swapped: ${trial.right} of ${trial.count} right`;
    setText(this.tally, tally || trial?.errorText || "Refitting…");
    return {
      title: "Remove the shortcut",
      idea: "An ignored concept counts for nothing, in any picture. The head is then trained again without it.",
      question: `Ignore the backgrounds, and retrain on the same ${this.learned} pictures. How many swapped ones come out right?`,
      choices: HOW_MANY,
      correct: [howMany(after.right, after.count)],
      hint: "Ignore the concepts that are not the beetle.",
      answer: this.outcome(muted, trial),
      links: [AUDIT_LINK],
    };
  }

  /** About the concepts that are set aside now, whose refit may be missing or have failed. */
  outcome(muted, trial) {
    const { before, after } = this;
    const letters = (ids) => listed(this.concepts.filter(({ id }) => ids.includes(id)).map(({ letter }) => letter));
    if (!trial) return `Refitting without ${letters(muted)}…`;
    if (trial.errorText) return `Without ${letters(muted)} there is no head to score.`;
    const { right, count, onBeetle } = trial;
    const evidence = `Of the regions in h+, ${percent(onBeetle)} lie on a beetle`;
    if (!muted.length) return `With nothing ignored it gets ${right} of ${count}. ${evidence}.`;
    let conclusion = "It took no new picture and no new label.";
    if (right < CORRECTED_SHARE * after.right || onBeetle < CORRECTED_SHARE * after.onBeetle) {
      const groundLeft = after.muted.some((id) => !muted.includes(id));
      conclusion = groundLeft
        ? "Some background still counts: ignore that too."
        : "A part of the beetle is ignored as well.";
    }
    return `Without ${letters(muted)} it gets ${right} of ${count}, against ${before.right} before. ${evidence}, against ${percent(before.onBeetle)}. ${conclusion}`;
  }
}
