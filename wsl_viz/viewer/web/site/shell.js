// What both pages of a site have: the bar at the top, the ways to give a photo, and the model's state.

import { el, pushButton, setAttribute, setText, show } from "../core/dom.js";
import { serviceWorkerRuns } from "./isolation.js";
import { BrowserModel } from "./model.js";
import { VisitorError } from "./rpc.js";

const MOST_PHOTOS = 24;

function megabytes(bytes) {
  return Math.round(bytes / 1e6);
}

/** A 16-bit PNG has that depth as its 25th byte. */
async function isDeepPng(file) {
  const header = new Uint8Array(await file.slice(0, 25).arrayBuffer());
  return String.fromCharCode(...header.subarray(1, 4)) === "PNG" && header[24] === 16;
}

export class Shell {
  /** `page` has `receive(photo)`, and `modelChanged()`. `link` leads to the site's other page, if it has one. */
  constructor(site, page, link) {
    this.page = page;
    this.photos = new Map(); // the visitor's own, oldest first
    this.activity = "";
    this.offline = false;
    this.started = false;
    this.model = new BrowserModel(site, () => {
      this.draw();
      page.modelChanged();
    });
    const onchange = () => {
      this.take([...input.files]);
      input.value = "";
    };
    const input = el("input", { type: "file", accept: "image/*", "data-testid": "photo", onchange });
    this.chooser = el("label.choose", { title: "Or drop one on the page, or paste one" }, "Choose a photo", input);
    this.actions = el(".actions", {}, this.chooser);
    this.progress = el("progress", { "aria-label": "The model's download", "data-testid": "download" });
    this.status = el("span.note", { "data-testid": "status" });
    this.retry = pushButton("Try again", () => this.model.load());
    this.message = el("span", { role: "alert", "data-testid": "message" });
    const dismiss = pushButton("Dismiss", () => this.say(""));
    this.notice = el("p.notice.warning", { hidden: "" }, this.message, dismiss);
    const main = document.querySelector("main");
    this.state = el(".state", { role: "status" }, this.progress, this.status, this.retry);
    const links = el("nav", { "aria-label": "Site" }, link ?? "", el("a", { href: "LICENCES.txt" }, "Licences"));
    const bar = el(".site-bar", {}, main.querySelector("h1"), this.actions, this.state, links);
    this.node = el(".wsl.shell", {}, bar, this.notice);
    main.prepend(this.node);
    this.listen();
    this.register();
    this.draw();
  }

  listen() {
    const dragging = (event, over) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dropping", over);
    };
    addEventListener("dragover", (event) => dragging(event, true));
    addEventListener("dragleave", (event) => dragging(event, false));
    addEventListener("drop", (event) => {
      dragging(event, false);
      this.take([...event.dataTransfer.files]);
    });
    addEventListener("paste", (event) => this.take([...event.clipboardData.files]));
  }

  /** Without a service worker the site works, but not offline. */
  async register() {
    this.offline = await serviceWorkerRuns();
    this.draw();
  }

  async take(/** @type {File[]} */ files) {
    if (files.length) this.say(files.length > MOST_PHOTOS ? `Only the first ${MOST_PHOTOS} files are read.` : "");
    for (const file of files.slice(0, MOST_PHOTOS)) {
      await this.attempt(async () => {
        const photo = await this.model.open(file);
        if (await isDeepPng(file)) this.say(`${file.name}: a browser reads only the upper 8 of its 16 bits.`);
        for (const earlier of this.photos.values()) earlier.image = null; // each is megabytes, and can be read again
        this.photos.set(photo.id, photo);
        if (this.photos.size > MOST_PHOTOS) this.photos.delete(this.photos.keys().next().value);
        this.page.receive(photo);
      });
    }
  }

  /** Do some work, and give the message that the visitor was shown if it failed. */
  async attempt(work) {
    try {
      await work();
      return "";
    } catch (error) {
      if (!(error instanceof VisitorError)) console.error(error);
      const message = error instanceof VisitorError ? error.message : `That did not work (${error.message}).`;
      this.say(message);
      return message;
    }
  }

  say(message) {
    setText(this.message, message);
    show(this.notice, message);
  }

  /** What the page is working on, or nothing. */
  announce(activity) {
    this.activity = activity;
    this.draw();
  }

  draw() {
    const { ready, errorText, progress, cached, provider, threads } = this.model;
    const downloading = !ready && progress?.done < progress?.total;
    const loading = downloading
      ? `Loading the model: ${megabytes(progress.done)} of ${megabytes(progress.total)} MB`
      : `${progress ? "Starting" : "Loading"} the model…`;
    const idle = `Photos stay on this device.${this.offline && cached ? " Works offline." : ""}`;
    const waiting = this.activity && " Your photo is next.";
    setText(this.status, this.idle ?? (errorText || (ready ? this.activity || idle : loading + waiting)));
    this.status.classList.toggle("warning", Boolean(errorText));
    this.status.title = ready ? (provider === "wasm" ? `WebAssembly, threads: ${threads}` : "WebGPU") : "";
    setAttribute(
      this.status,
      "data-state",
      errorText ? "failed" : !ready ? "loading" : this.activity ? "busy" : "ready",
    );
    show(this.retry, errorText && location.protocol !== "file:");
    show(this.progress, this.idle === undefined && !errorText && !ready);
    // Never the endless kind, whose animation takes time from the model.
    this.progress.value = progress ? progress.done / progress.total : 0;
  }

  /** Say `text` in place of the model's state, on a page that has not loaded it. With no text, load it now. */
  rest(text = undefined) {
    const starts = text === undefined && !this.started;
    this.started ||= starts;
    this.idle = text;
    if (starts) this.model.load();
    this.draw();
  }
}
