// Recording each class's examples from the camera. It owns the list of classes, and tells Python all of it.

import { el, keepChildren, pushButton, setAttribute, setText, show } from "../core/dom.js";
import { Webcam } from "../stream/camera.js";

const CAPTURED_SIDE = 320;
const FRAME_MS = 200;
const ADVICE = "Record each class, and move it about: near, far and turned. Keep the background the same for all.";

export class Capturer {
  constructor(parent, data, report) {
    this.report = report;
    this.classes = structuredClone(data.classes);
    this.fresh = {};
    this.camera = new Webcam(() => this.draw());
    this.rows = el(".captured");
    this.note = el("p.note", { role: "status" });
    this.retry = pushButton("Try again", () => this.camera.start());
    const add = () => this.change(() => this.classes.push({ name: `class ${this.classes.length + 1}`, takes: [] }));
    this.add = pushButton("Add a class", add);
    const advice = el(".advice", {}, this.note, this.retry, this.add);
    parent.append(el(".wsl", {}, el(".capture", { "data-testid": "capture" }, this.camera.video, advice, this.rows)));
    this.update(data);
    this.camera.start();
  }

  update(data) {
    this.data = data;
    for (const take of Object.keys(data.thumbnails)) delete this.fresh[take];
    this.draw();
  }

  change(edit) {
    edit();
    this.report({ classes: structuredClone(this.classes), fresh: { ...this.fresh } });
    this.draw();
  }

  async record(one) {
    const frames = [];
    this.recording = { one, frames };
    while (frames.length < this.data.limits.frames && this.camera.ready) {
      frames.push(this.camera.frame(CAPTURED_SIDE));
      this.draw();
      await new Promise((done) => setTimeout(done, FRAME_MS));
    }
    this.recording = null;
    if (!this.camera.ready) return this.draw();
    const take = `take${Math.random()}`;
    this.fresh[take] = frames;
    this.change(() => one.takes.push(take));
  }

  row(index) {
    const one = () => this.classes[index];
    const name = el("input", {
      type: "text",
      maxlength: 60,
      "aria-label": `Name of class ${index + 1}`,
      oninput: () => Object.assign(one(), { name: name.value }),
      onchange: () => this.change(() => {}),
      onkeydown: (event) => event.stopPropagation(), // Streamlit has single-key shortcuts
    });
    name.value = one().name;
    const record = pushButton("", () => this.record(one()), ".record");
    return el(".row", {}, name, record, el(".takes"), el("span.note"));
  }

  draw() {
    const { camera, classes, recording } = this;
    const { limits, thumbnails } = this.data;
    setText(this.note, camera.errorText || (camera.ready ? ADVICE : "Waiting for the camera…"));
    show(this.retry, camera.errorText);
    show(this.add, classes.length < limits.classes);
    keepChildren(this.rows, classes.length, (index) => this.row(index)).forEach((row, index) => {
      const one = classes[index];
      const [, record, takes, count] = row.children;
      const mine = recording?.one === one;
      record.disabled = !camera.ready || Boolean(recording) || one.takes.length >= limits.takes;
      record.classList.toggle("recording", mine);
      setText(record, mine ? `${recording.frames.length} of ${limits.frames}` : "Record");
      setText(count, one.takes.length ? `${one.takes.length * limits.frames} images` : "none yet");
      const make = () =>
        el("button", { type: "button", title: "Delete this recording" }, el("img", { alt: "Delete this recording" }));
      keepChildren(takes, one.takes.length, make).forEach((button, place) => {
        const take = one.takes[place];
        button.onclick = () => this.change(() => one.takes.splice(place, 1));
        setAttribute(button.firstChild, "src", thumbnails[take] ?? this.fresh[take]?.[0] ?? "");
      });
    });
  }

  close() {
    this.camera.stop();
  }
}
