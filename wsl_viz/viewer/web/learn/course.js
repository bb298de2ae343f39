// The course: which screen is open, on which photo. Python is only asked for a screen's material.

import { el, keepChildren, setPressed, setText, show } from "../core/dom.js";
import { Card } from "./card.js";
import { SCREEN_KINDS } from "../lessons/kinds.js";

const KEPT_CARDS = 24;
const ASK_DELAY_MS = 60; // a held arrow key passes screens that nobody wants
const TURNS = { ArrowLeft: -1, ArrowRight: 1, PageUp: -1, PageDown: 1 };
const NUDGES = { ArrowDown: -1, ArrowUp: 1 };

// By screen and photo. It outlives the course, so that coming back from another page finds each screen as it was left.
const progressOf = new Map();

export class Course {
  constructor(parent, data, report) {
    this.report = report;
    this.cards = new Map();
    const button = (selector, attributes, ...children) =>
      el(`button${selector}`, { type: "button", ...attributes }, ...children);

    this.tabs = data.lessons.map((title, i) => {
      const open = () => this.turnTo(data.screens.findIndex((screen) => screen.lesson === i + 1));
      const attributes = { "aria-label": `Lesson ${i + 1}: ${title}`, onclick: open };
      return button("", attributes, el("b", {}, String(i + 1)), el("span", {}, title));
    });
    this.back = button(".turn", { "aria-label": "Back", onclick: () => this.turnTo(this.place.screen - 1) }, "←");
    const onward = () => this.turnTo(this.place.screen + 1);
    this.next = button(".turn.leading", { "aria-label": "Next", onclick: onward }, "→");
    this.present = button(".present", { onclick: () => this.togglePresenting() });
    this.hideButton = button("", { hidden: "", onclick: () => this.hideAnswers() }, "Hide answers");
    this.position = el("span.position", { "data-testid": "position" });
    this.photos = el(".photos", { role: "group", "aria-label": "Repeat on another photo" });
    this.credit = el("span.note.credit");
    this.waiting = el("p.unready", { role: "status" });
    this.slot = el(".slot", { tabindex: -1, role: "group", "aria-label": "Lesson" });
    this.node = el(
      ".course",
      { "data-testid": "course" },
      el("nav.steps", { "aria-label": "Lessons" }, ...this.tabs),
      this.slot,
      el(
        ".foot",
        {},
        el(".pager", {}, this.hideButton, this.present, this.back, this.position, this.next),
        this.photos,
        this.credit,
        el("span.note.keys", {}, "← → screens · ↑ ↓ control · A answer · H hide all · Esc leave"),
      ),
    );
    parent.append(el(".wsl", {}, this.node));
    this.keys = (event) => this.pressed(event);
    this.update(data);
  }

  update(data) {
    const moved = data.moves !== this.data?.moves;
    const { material } = data;
    this.data = data;
    if (moved) this.place = data.place;
    if (material && !this.cards.has(`${material.screen} ${material.photo}`)) this.keep(material);
    const { screen, photo } = this.place;
    this.failed = data.failed && data.place.screen === screen && data.place.photo === photo;
    window.addEventListener("keydown", this.keys, true);
    const before = this.card;
    this.draw();
    if (data.trial) this.card?.receive(data.trial);
    // Another report would replace the one that carries the link, or call Streamlit back to this page.
    if (!this.leaving && (moved || this.card !== before)) this.ask();
  }

  close() {
    clearTimeout(this.pending);
    window.removeEventListener("keydown", this.keys, true);
    document.documentElement.removeAttribute("data-presenting");
  }

  /** Cards are kept, so that going back finds the prediction and the controls as they were left. */
  keep(material) {
    const { screen, photo } = material;
    const build = (change) =>
      new SCREEN_KINDS[this.data.screens[screen].kind]({ ...material, presets: this.data.presets }, change);
    const id = `${screen} ${photo}`;
    if (!progressOf.has(id)) progressOf.set(id, {});
    const drawn = () => {
      this.drawHideButton();
      if (this.card?.wanted) this.ask();
    };
    const course = { leave: this.data.withoutApp ? null : (exit) => this.ask(exit), drawn };
    this.cards.set(
      id,
      new Card(build, photo in this.data.credits ? { example: photo } : {}, progressOf.get(id), course),
    );
    const oldest = [...this.cards.keys()].find((key) => this.cards.get(key) !== this.card);
    if (this.cards.size > KEPT_CARDS) this.cards.delete(oldest);
  }

  /** Every screen's controls go back to their start, as a teacher needs after a rehearsal. Typed numbers stay. */
  hideAnswers() {
    this.restartAll((lesson) => lesson.typed);
    this.answersHidden = !this.place.presenting;
    this.slot.focus({ preventScroll: true });
  }

  /** `kept(lesson)` names the fields of its state that stay. */
  restartAll(kept) {
    for (const id of progressOf.keys()) {
      const card = this.cards.get(id);
      if (card) card.restart(kept(card.lesson));
      else progressOf.delete(id);
    }
    this.drawHideButton();
  }

  /** Straight after Hide answers the lecture begins afresh. Otherwise it goes on from the screen that is open. */
  togglePresenting() {
    if (!this.answersHidden) return this.go({ presenting: !this.place.presenting });
    this.restartAll(() => []);
    this.go({ presenting: true, screen: 0, photo: null });
  }

  toggleAnswer() {
    if (this.card?.progress.revealed) this.card.conceal();
    else this.card?.solve();
  }

  drawHideButton() {
    show(
      this.hideButton,
      [...progressOf.values()].some((progress) => progress.revealed || progress.touched),
    );
  }

  /** The learner's own photo comes along to the next screen; another example does not. */
  turnTo(screen) {
    const { photo } = this.place;
    if (!(screen in this.data.screens)) return;
    this.go({ screen, photo: photo in this.data.credits ? null : photo });
    this.slot.focus({ preventScroll: true }); // so that Tab reaches the new question first
    if (this.node.getBoundingClientRect().top < 0) this.node.scrollIntoView();
  }

  go(values) {
    this.place = { ...this.place, ...values };
    this.failed = this.answersHidden = false;
    this.draw();
    this.ask();
  }

  ask(exit = null) {
    clearTimeout(this.pending);
    this.leaving = Boolean(exit);
    const state = {
      moves: this.data.moves,
      place: this.place,
      drawn: Boolean(this.card),
      wanted: this.card?.wanted,
      exit,
    };
    this.pending = setTimeout(() => this.report(state), ASK_DELAY_MS);
  }

  /** Left and right turn the page, unless an input needs them. While presenting, a slider has up and down instead. */
  pressed(event) {
    const [focused] = event.composedPath();
    const { presenting } = this.place;
    const typing = focused.type === "number" && !/^(Page|Escape)/.test(event.key);
    const turning = /^Arrow(Left|Right)/.test(event.key) && this.node.contains(focused) && !focused.matches("input");
    if (!(presenting || turning) || typing || event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key in TURNS) this.turnTo(this.place.screen + TURNS[event.key]);
    else if (event.key in NUDGES) this.card?.nudge(NUDGES[event.key], focused);
    else if (event.key.toLowerCase() === "a") this.toggleAnswer();
    else if (event.key.toLowerCase() === "h") this.hideAnswers();
    else if (event.key === "Escape") this.go({ presenting: false });
    else return;
    event.preventDefault();
  }

  draw() {
    const { place, data } = this;
    const screen = data.screens[place.screen];
    const photo = screen.example && (place.photo ?? screen.example);
    this.card = this.cards.get(`${place.screen} ${photo}`);
    const shown = this.card?.node ?? this.waiting;
    if (this.slot.firstChild !== shown) this.slot.replaceChildren(shown);
    setText(this.waiting, this.failed ? "The model could not run, for the reason above." : "Running the model…");

    this.tabs.forEach((tab, i) => {
      tab.ariaCurrent = i + 1 === screen.lesson ? "step" : null;
    });
    const parts = data.screens.filter((other) => other.lesson === screen.lesson).length;
    setText(this.position, `Lesson ${screen.lesson}${parts > 1 ? ` · ${screen.part} of ${parts}` : ""}`);
    // Not `disabled`, which would drop the keyboard's focus.
    this.back.ariaDisabled = place.screen === 0;
    this.next.ariaDisabled = place.screen === data.screens.length - 1;
    setText(this.present, place.presenting ? "Leave" : "Present");
    this.node.classList.toggle("presenting", place.presenting);
    document.documentElement.toggleAttribute("data-presenting", place.presenting);
    this.drawPhotos(screen, photo);
    this.writeAddress(screen, photo);
  }

  drawPhotos(screen, photo) {
    const { gallery, credits } = this.data;
    const make = () => {
      const onclick = () => this.go({ photo: node.value });
      const node = el("button.photo-choice", { type: "button", onclick }, el("img"));
      return node;
    };
    keepChildren(this.photos, gallery.length, make).forEach((node, i) => {
      const { id, name, thumbnail } = gallery[i];
      if (node.value !== id) Object.assign(node.firstChild, { src: thumbnail, alt: name });
      const title = id === screen.example ? `${name} (this lesson's example)` : name;
      Object.assign(node, { value: id, title });
      setPressed(node, id === photo);
      node.classList.toggle("own", id === screen.example);
    });
    show(this.photos, photo);
    const name = gallery.find((one) => one.id === photo)?.name ?? "";
    setText(this.credit, photo in credits ? `Photo: ${credits[photo]}` : name);
  }

  writeAddress(screen, photo) {
    const query = new URLSearchParams({ lesson: screen.lesson });
    if (screen.part > 1) query.set("part", screen.part);
    if (photo !== screen.example) query.set(photo in this.data.credits ? "example" : "upload", photo);
    if (this.place.presenting) query.set("present", "1");
    // A late update must not write on the address of the page that the learner has moved on to.
    if (/\/learn(\/|\.html)?$/.test(location.pathname) && location.search !== `?${query}`) {
      history.replaceState(history.state, "", `?${query}`);
    }
  }
}
