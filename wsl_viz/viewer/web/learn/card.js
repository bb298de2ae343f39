// One screen's frame: predict, try, see. The answer stays hidden until the control has been where it shows.

import { el, keepChildren, pushButton, setPressed, setText, show } from "../core/dom.js";
import { Slider } from "../widgets/sliders.js";

const NUDGES_ACROSS = 20;

export class Card {
  /**
   * `build(change)` makes the lesson, which has:
   * - `stage`, its picture, and `controls`, each a Slider or a chooser;
   * - `start`, its first state, `solution`, a state that shows the answer, and `reached(state)`, true of any such;
   * - `draw(state, revealed)`, which returns its words: `title`, `idea`, `question`, `choices`, the indices of
   *   the `correct` ones, `hint`, `answer`, and `links`, a list of {title, page, query};
   * - optionally `typed`, the fields of the state that the learner types, and `nudge(state, direction)`, for ↑ and ↓;
   * - if a state can need Python, `want(state)`, which says what for, and `receive(trial)`.
   *
   * `progress` is how far the learner has got. The card writes in it, and a later card can take it up.
   * `course` has `leave(exit)`, if there is an app to leave for, and `drawn()`, which hears of every change.
   */
  constructor(build, photoQuery, progress, course) {
    this.photoQuery = photoQuery;
    this.progress = progress;
    this.course = course;
    this.lesson = build((values) => this.change(values));
    this.words = {
      title: el("h2"),
      idea: el("p.idea"),
      question: el("p", { "data-testid": "question" }),
      hint: el("p"),
    };
    this.choices = el(".choices", { role: "group", "aria-label": "Your prediction" });
    this.outcome = el("b", { "data-testid": "outcome" });
    this.answer = el("span", { "data-testid": "answer" });
    this.solveButton = el("button", {
      type: "button",
      onclick: () => (progress.revealed ? this.restart() : this.solve()),
    });
    this.links = el("span.links");
    const step = (kind, name, ...children) => el(`.step.${kind}`, {}, el("h3", {}, name), ...children);
    this.node = el(
      ".card",
      { "data-testid": "lesson" },
      el(".lead", {}, this.words.title, this.words.idea),
      step("predict", "Predict", this.words.question, this.choices),
      el(".lesson-stage", {}, this.lesson.stage),
      step("try", "Try", this.words.hint, el(".inputs", {}, ...this.lesson.controls.map((one) => one.node ?? one))),
      step(
        "see",
        "See",
        el("p", { role: "status" }, this.outcome, this.answer),
        el(".onward", {}, this.solveButton, this.links),
      ),
    );
    if (progress.state) this.draw();
    else this.restart();
  }

  /** `kept` names the fields of the state that stay as they are. */
  restart(kept = []) {
    const { lesson, progress } = this;
    const state = { ...lesson.start, ...Object.fromEntries(kept.map((field) => [field, progress.state[field]])) };
    const touched = kept.some((field) => state[field] !== lesson.start[field] && !lesson.typed?.includes(field));
    Object.assign(progress, { state, touched, guess: null, revealed: false });
    this.draw();
  }

  solve() {
    this.progress.revealed = true;
    this.change(this.lesson.solution);
  }

  /** Undo `solve`, and nothing else that the learner has changed. */
  conceal() {
    this.restart(Object.keys(this.progress.state).filter((field) => !(field in this.lesson.solution)));
  }

  change(values) {
    if (!Object.keys(values).length) return;
    const { progress } = this;
    progress.state = { ...progress.state, ...values };
    progress.touched = true;
    progress.revealed ||= this.lesson.reached(progress.state);
    this.draw();
  }

  get wanted() {
    return this.lesson.want?.(this.progress.state) ?? null;
  }

  receive(trial) {
    const waiting = this.wanted;
    this.lesson.receive?.(trial);
    if (waiting && !this.wanted) this.change(this.progress.state);
  }

  /** Move the slider that has the focus, or else the first control, one step that an audience can see. */
  nudge(direction, focused) {
    if (this.lesson.nudge) return this.lesson.nudge(this.progress.state, direction);
    const { controls } = this.lesson;
    const control = controls.find((one) => one.input === focused) ?? controls[0];
    if (control instanceof Slider) {
      const { input } = control;
      input.stepUp(direction * Math.ceil((input.max - input.min) / input.step / NUDGES_ACROSS));
      input.oninput();
    } else {
      const buttons = [...control.children];
      buttons.at((buttons.findIndex((one) => one.ariaPressed === "true") + direction) % buttons.length).click();
    }
  }

  draw() {
    const { progress } = this;
    const text = this.lesson.draw(progress.state, progress.revealed);
    // A prediction was of the question as it stood.
    const asked = `${text.question} ${text.correct}`;
    if (asked !== progress.asked) Object.assign(progress, { asked, guess: null });
    for (const [name, node] of Object.entries(this.words)) setText(node, text[name]);
    this.drawChoices(text);
    const { revealed, guess } = progress;
    setText(
      this.outcome,
      !revealed || guess === null ? "" : text.correct.includes(guess) ? "As you predicted. " : "Not quite. ",
    );
    setText(this.answer, revealed ? text.answer : guess === null ? "Make a prediction, then try it." : "Now try it.");
    setText(this.solveButton, revealed ? "Start again" : "Show me");
    this.node.classList.toggle("revealed", revealed);
    this.drawLinks((this.course.leave && text.links) ?? []);
    this.course.drawn();
  }

  drawChoices({ choices, correct }) {
    const { revealed, guess } = this.progress;
    const make = (i) => {
      const choose = () => {
        if (!this.progress.revealed) this.progress.guess = i;
        this.draw();
      };
      return pushButton("", choose);
    };
    keepChildren(this.choices, choices.length, make).forEach((button, i) => {
      setText(button, choices[i]);
      button.ariaDisabled = revealed;
      setPressed(button, i === guess);
      button.classList.toggle("right", revealed && correct.includes(i));
      button.classList.toggle("wrong", revealed && i === guess && !correct.includes(i));
    });
  }

  drawLinks(links) {
    const make = () => {
      const follow = (event) => {
        if (event.ctrlKey || event.metaKey || event.shiftKey) return; // a new tab, from the address
        event.preventDefault();
        this.course.leave(link.exit);
      };
      const link = el("a", { onclick: follow });
      return link;
    };
    keepChildren(this.links, links.length, make).forEach((link, i) => {
      const { title, page, query } = links[i];
      const search = new URLSearchParams(query && { ...this.photoQuery, ...query });
      link.exit = { page, query: Object.fromEntries(search) };
      link.setAttribute("href", page === "Explore" ? `./?${search}` : page.toLowerCase());
      setText(link, title);
    });
    show(this.links, links.length);
  }
}
