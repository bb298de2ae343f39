// One screen's frame: predict, try, see. The answer stays hidden until the control has been where it shows.

import { el, keepChildren, setPressed, setText, show } from "../core/dom.js";
import { Slider } from "../widgets/sliders.js";

const NUDGES_ACROSS = 20;

export class Card {
  /**
   * `build(change)` makes the lesson, which has:
   * - `stage`, its picture, and `controls`, each a Slider or a chooser;
   * - `start`, its first state, `solution`, a state that shows the answer, and `reached(state)`, true of any such;
   * - `draw(state, revealed)`, which returns its words: `title`, `idea`, `question`, `choices`, the index of the
   *   `correct` one, `hint`, `answer`, and `links`, a list of {title, page, query}.
   */
  constructor(build, photoQuery, leave) {
    Object.assign(this, { photoQuery, leave, guess: null, revealed: false });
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
    this.solver = el("button", { type: "button", onclick: () => (this.revealed ? this.restart() : this.solve()) });
    this.links = el("span.links");
    const step = (kind, name, ...children) => el(`.step.${kind}`, {}, el("h3", {}, name), ...children);
    this.node = el(
      ".card",
      { "data-testid": "lesson" },
      el(".lead", {}, this.words.title, this.words.idea),
      step("predict", "Predict", this.words.question, this.choices),
      el(".scenery", {}, this.lesson.stage),
      step("try", "Try", this.words.hint, el(".knobs", {}, ...this.lesson.controls.map((one) => one.node ?? one))),
      step(
        "see",
        "See",
        el("p", { role: "status" }, this.outcome, this.answer),
        el(".onward", {}, this.solver, this.links),
      ),
    );
    this.restart();
  }

  restart() {
    Object.assign(this, { state: this.lesson.start, guess: null, revealed: false });
    this.draw();
  }

  solve() {
    this.revealed = true;
    this.change(this.lesson.solution);
  }

  change(values) {
    if (!Object.keys(values).length) return;
    this.state = { ...this.state, ...values };
    this.revealed ||= this.lesson.reached(this.state);
    this.draw();
  }

  /** Move the slider that has the focus, or else the first control, one step that an audience can see. */
  nudge(direction, focused) {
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
    const told = this.lesson.draw(this.state, this.revealed);
    // A prediction was of the question as it stood.
    if (told.question !== this.words.question.textContent || told.correct !== this.correct) this.guess = null;
    this.correct = told.correct;
    for (const [name, node] of Object.entries(this.words)) setText(node, told[name]);
    this.drawChoices(told);
    const { revealed, guess } = this;
    setText(
      this.outcome,
      !revealed || guess === null ? "" : guess === told.correct ? "As you predicted. " : "Not quite. ",
    );
    setText(this.answer, revealed ? told.answer : guess === null ? "Make a prediction, then try it." : "Now try it.");
    setText(this.solver, revealed ? "Start again" : "Show me");
    this.node.classList.toggle("revealed", revealed);
    this.drawLinks(told.links ?? []);
  }

  drawChoices({ choices, correct }) {
    const make = (i) => {
      const choose = () => {
        if (!this.revealed) this.guess = i;
        this.draw();
      };
      return el("button", { type: "button", onclick: choose });
    };
    keepChildren(this.choices, choices.length, make).forEach((button, i) => {
      setText(button, choices[i]);
      button.ariaDisabled = this.revealed;
      setPressed(button, i === this.guess);
      button.classList.toggle("right", this.revealed && i === correct);
      button.classList.toggle("wrong", this.revealed && i === this.guess && i !== correct);
    });
  }

  drawLinks(links) {
    const make = () => {
      const follow = (event) => {
        if (event.ctrlKey || event.metaKey || event.shiftKey) return; // a new tab, from the address
        event.preventDefault();
        this.leave(link.exit);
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
