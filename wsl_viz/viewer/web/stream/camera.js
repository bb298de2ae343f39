// The browser's camera, as a picture on the page and as frames for Python.

import { el } from "../core/dom.js";

const CAMERA_ERRORS = {
  NotAllowedError: "The browser was not allowed to use the camera. Allow it in the address bar, then try again.",
  NotFoundError: "No camera was found.",
  NotReadableError: "The camera cannot be read. Another program may be using it.",
};

export class Webcam {
  /** `changed()` is called when it is `ready`, and when it has an `errorText`. */
  constructor(changed, width = 640) {
    this.changed = changed;
    this.wanted = { width, height: 0.75 * width, facingMode: "environment" }; // a phone would use its front camera
    this.video = Object.assign(el("video", { "aria-label": "The camera" }), { muted: true, playsInline: true });
    this.canvas = el("canvas");
  }

  async start() {
    this.stop();
    const turn = this.turn;
    try {
      const stream = await navigator.mediaDevices.getUserMedia({ video: this.wanted });
      // It may have been stopped while the browser was asking.
      if (turn !== this.turn) return stream.getVideoTracks()[0].stop();
      this.video.srcObject = stream;
      stream.getVideoTracks()[0].onended = () => this.fail("The camera was disconnected.");
      await this.video.play();
      this.ready = true;
      this.changed();
    } catch (error) {
      if (turn !== this.turn) return;
      const other = isSecureContext
        ? `The camera cannot be started (${error.message}).`
        : "Browsers allow the camera only on localhost or over HTTPS.";
      this.fail(CAMERA_ERRORS[error.name] ?? other);
    }
  }

  stop() {
    for (const track of this.video.srcObject?.getTracks() ?? []) track.stop();
    this.turn = Symbol();
    this.ready = false;
    this.errorText = "";
  }

  fail(errorText) {
    this.stop();
    this.errorText = errorText;
    this.changed();
  }

  /** What it sees now, as a JPEG's data URL whose longer side is at most `side`. */
  frame(side) {
    const { video, canvas } = this;
    const shrink = Math.min(1, side / Math.max(video.videoWidth, video.videoHeight));
    [canvas.width, canvas.height] = [video.videoWidth, video.videoHeight].map((length) => Math.round(length * shrink));
    canvas.getContext("2d", { willReadFrequently: true }).drawImage(video, 0, 0, canvas.width, canvas.height);
    return canvas.toDataURL("image/jpeg", 0.85);
  }
}
