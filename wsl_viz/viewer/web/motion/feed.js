// The viewer, fed a frame at a time. The next is asked for only when the last has come, so nothing ever queues.

import { el, setText, show } from "../core/dom.js";
import { Scene } from "../core/scene.js";
import { Viewer } from "../explore/viewer.js";

/** One that stands alone, and keeps its view from one frame to the next. */
class FedViewer extends Viewer {
  change(values, settled) {
    super.change(values, settled);
    this.changed?.(values, settled);
  }

  showFrame({ scene, found }, label) {
    Object.assign(this, { scene, data: { ...this.data, found }, view: { ...this.view, label } });
    this.draw();
  }
}

/** A subclass has `restart()`, `receive(frame, request)`, `next()` and `draw()`, and fills `transport`. */
export class Feed {
  constructor(parent, report) {
    this.report = report;
    this.notice = el("span", { role: "status" });
    this.banner = el("p.banner", {}, this.notice);
    this.holder = el("div");
    this.transport = el(".transport");
    const title = "As a photo, with modalities, a refined mask and What if?";
    const keep = () => {
      this.kept = { ask: "", ...this.still() }; // sent with every later report too, which may replace this one
      this.tell();
    };
    this.keep = el("button", { type: "button", title, onclick: keep }, "Open this frame");
    parent.append(el(".motion", {}, el(".wsl", {}, this.banner), this.holder));
  }

  update(data) {
    if (data.sent < this.data?.sent) return; // Streamlit's calls can overtake one another
    const fresh = data.run !== this.data?.run;
    this.data = data;
    if (fresh) {
      Object.assign(this, { asked: null, viewer: null, limit: 0, fault: "", kept: null, picked: data.picked });
      this.holder.replaceChildren();
      this.restart();
    }
    const [{ answer }, request] = [data, this.asked];
    const answered = request && answer?.ask === request.ask;
    if (!answered && !fresh) return;
    [this.asked, this.fault] = [null, answered && answer.fault];
    if (answered && !this.fault) {
      const scene = new Scene(answer.scene);
      this.limit = Math.max(this.limit, scene.limit);
      this.viewer ??= this.makeViewer(answer);
      this.receive({ ...answer, scene }, request);
    }
    this.draw();
    if (!this.fault) this.next();
  }

  makeViewer({ scene, view }) {
    const viewer = new FedViewer(this.holder, { ...this.data.choices, scene, view: this.data.view ?? view });
    viewer.stage.strip.replaceWith(this.transport);
    viewer.changed = (values, settled) => {
      this.picked ||= "label" in values;
      this.draw();
      if (settled) this.tell();
    };
    return viewer;
  }

  ask(request) {
    this.asked = { ...request, ask: String(Math.random()) };
    this.tell();
  }

  tell() {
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
