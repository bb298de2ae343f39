// One photo from the camera. Streamlit's own widget can leave the camera on if it is closed while it starts.

import { asComponent } from "../core/component.js";
import { el, pushButton, setText, show } from "../core/dom.js";
import { Webcam } from "../stream/camera.js";

const SNAPSHOT_SIDE = 960;

class Snapshot {
  constructor(parent, _data, report) {
    this.camera = new Webcam(() => this.draw(), SNAPSHOT_SIDE);
    this.note = el("p.note", { role: "status" });
    this.take = pushButton("Take a photo", () => report({ frame: this.camera.frame(SNAPSHOT_SIDE) }));
    this.retry = pushButton("Try again", () => this.start());
    parent.append(el(".wsl", {}, el(".snapshot", {}, this.camera.video, this.note, this.take, this.retry)));
    this.start();
  }

  start() {
    this.camera.start();
    this.draw();
  }

  update() {}

  draw() {
    const { ready, errorText, video } = this.camera;
    setText(this.note, errorText || "Waiting for the camera…");
    show(this.note, !ready);
    show(video, !errorText);
    show(this.take, ready);
    show(this.retry, errorText);
  }

  close() {
    this.camera.stop();
  }
}

export default asComponent(Snapshot);
