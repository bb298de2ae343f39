// The camera in Explore. The picture on screen is the very frame that the evidence is of.

import { checkbox, el, pushButton, setText, show } from "../core/dom.js";
import { Webcam } from "../stream/camera.js";
import { Feed } from "../stream/feed.js";

const SENT_SIDE = 640;
const TIMED_FRAMES = 8;

export class LiveCamera extends Feed {
  constructor(parent, data, report) {
    super(parent, report);
    this.camera = new Webcam(() => {
      this.next();
      this.draw();
    });
    const restart = () => {
      this.paused = false;
      this.errorText = "";
      this.arrivals = [];
      this.camera.start();
      this.draw();
    };
    const pause = () => {
      if (this.paused) return restart();
      this.paused = true;
      this.camera.stop();
      this.draw();
    };
    this.retry = pushButton("Try again", restart);
    this.banner.append(this.retry);
    this.pause = pushButton("", pause, ".play");
    this.follow = checkbox("Follow the best class", (follow) => {
      this.picked = !follow;
      this.draw();
    });
    this.rate = el("p.note", { "data-testid": "frame-rate" });
    this.transport.append(el(".tools", {}, this.pause, this.follow, this.keep), this.rate);
    this.count = 0;
    this.update(data);
    this.camera.start();
  }

  restart() {
    if (this.paused) this.camera.start(); // another model has no frame to keep
    this.frame = null;
    this.arrivals = [];
    this.seconds = null;
    this.paused = false;
  }

  next() {
    // A hidden tab gets no animation frames, and so costs the server nothing.
    requestAnimationFrame(() => {
      if (this.asked || !this.camera.ready) return;
      this.started = performance.now();
      this.ask({ frame: this.camera.frame(SENT_SIDE), seconds: this.seconds });
    });
  }

  receive(frame, request) {
    if (this.paused && this.frame) return;
    const now = performance.now();
    frame.scene.photo = request.frame;
    this.seconds = (now - Math.max(this.arrivals.at(-1) ?? 0, this.started - 100)) / 1000;
    this.frame = frame;
    this.arrivals = [...this.arrivals, now].slice(-TIMED_FRAMES);
    this.rate.dataset.frames = ++this.count;
    this.rate.dataset.age = Math.round(now - this.started);
  }

  still() {
    return { frame: this.frame.scene.photo };
  }

  draw() {
    const { frame, arrivals, camera } = this;
    const errorText = this.errorText || camera.errorText;
    this.announce(errorText || (!frame && (camera.ready ? "Looking…" : "Waiting for the camera…")));
    show(this.retry, errorText);
    if (!frame) return;
    this.showFrame(frame, this.picked || frame.scene.rank(this.viewer.view).ranked[0].label);
    this.follow.input.checked = !this.picked;
    setText(this.pause, this.paused ? "Resume" : "Pause");
    const rate = (1000 * (arrivals.length - 1)) / (arrivals.at(-1) - arrivals[0]);
    const size =
      frame.side < frame.ownSide ? `${frame.side} px and not its own ${frame.ownSide}, to keep up` : "its own size";
    const pace = camera.ready ? `${rate > 0 ? rate.toFixed(1) : "…"} frames a second` : "The camera is off";
    setText(this.rate, `${pace} · the model reads at ${size}`);
  }

  close() {
    this.camera.stop();
  }
}
