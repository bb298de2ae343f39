// The viewer, fed a frame at a time. The next is asked for only when the last has come, so nothing ever queues.

import { el, setText, show } from "../core/dom.js";
import { Scene } from "../core/scene.js";
import { Viewer } from "../explore/viewer.js";

/** One that stands alone, and keeps its view from one frame to the next. */
class StreamViewer extends Viewer {
  constructor(parent, data, changed) {
    super(parent, data);
    this.changed = changed;
  }

  change(values, settled) {
    super.change(values, settled);
    this.changed(values, settled);
  }

  showFrame({ scene, found }, label) {
    this.scene = scene;
    this.data = { ...this.data, found };
    this.view = { ...this.view, label };
    this.draw();
  }
}

/** A subclass fills `transport`, and the five empty methods. */
export class Feed {
  /** @type {number} The moment that a video is at. */
  at;

  constructor(parent, report) {
    this.report = report;
    this.notice = el("span", { role: "status" });
    this.banner = el("p.banner", {}, this.notice);
    this.holder = el("div");
    this.transport = el(".transport");
    const title = "As a photo, with modalities, a refined mask and What if?";
    const keep = () => {
      this.kept = { ask: "", ...this.still() }; // sent with every later report too, which may replace this one
      this.sendReport();
    };
    this.keep = el("button", { type: "button", title, onclick: keep }, "Open this frame");
    parent.append(el(".stream", {}, el(".wsl", {}, this.banner), this.holder));
  }

  /** Forget all frames. */
  restart() {}

  /** Ask for the frame that is wanted next, if any. */
  next() {}

  receive(_frame, _request) {}

  draw() {}

  /** What tells Python which frame is on screen. */
  still() {
    return {};
  }

  update(data) {
    const fresh = data.run !== this.data?.run;
    this.data = data;
    if (fresh) {
      this.asked = null;
      this.viewer = null;
      this.limit = 0;
      this.errorText = "";
      this.kept = null;
      this.picked = data.picked;
      this.holder.replaceChildren();
      this.restart();
    }
    const { answer } = data;
    const request = this.asked;
    const answered = request && answer?.ask === request.ask;
    if (!answered && !fresh) return;
    this.asked = null;
    this.errorText = answered && answer.errorText;
    if (answered && !this.errorText) {
      const scene = new Scene(answer.scene);
      this.limit = Math.max(this.limit, scene.limit);
      this.viewer ??= this.makeViewer(answer);
      this.receive({ ...answer, scene }, request);
    }
    this.draw();
    if (!this.errorText) this.next();
  }

  makeViewer({ scene, view }) {
    const changed = (values, settled) => {
      this.picked ||= "label" in values;
      this.draw();
      if (settled) this.sendReport();
    };
    const viewer = new StreamViewer(
      this.holder,
      { ...this.data.choices, scene, view: this.data.view ?? view },
      changed,
    );
    viewer.stage.strip.replaceWith(this.transport);
    return viewer;
  }

  ask(request) {
    this.asked = { ...request, ask: String(Math.random()) };
    this.sendReport();
  }

  sendReport() {
    const view = this.viewer?.view ?? this.data.view;
    this.report({ run: this.data.run, request: this.asked, view, at: this.at, picked: this.picked, keep: this.kept });
  }

  /** On the one colour scale of all frames so far. Until a class is picked, `best` is shown. */
  showFrame(frame, best) {
    const label = this.picked ? this.viewer.view.label : best;
    if (frame.scene === this.viewer.scene && frame.scene.limit === this.limit && label === this.viewer.view.label)
      return;
    frame.scene.limit = this.limit;
    this.viewer.showFrame(frame, label);
  }

  announce(text) {
    setText(this.notice, text || "");
    show(this.banner, text);
  }
}
