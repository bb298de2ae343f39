// The audit as a Streamlit component. Its images and findings are large, so they are fetched, and only when they change.

import { asComponent } from "../core/component.js";
import { Auditor } from "./auditor.js";

class LiveAudit {
  constructor(parent, data, report) {
    this.parent = parent;
    this.report = report;
    this.fetched = {};
    this.keep = () => this.remember();
    // Another tab may have stored corrections while this one was hidden.
    this.refresh = () => !document.hidden && this.data.stored && this.auditor && this.send();
    window.addEventListener("pagehide", this.keep);
    document.addEventListener("visibilitychange", this.refresh);
    for (const type of ["click", "change", "scrollend"]) parent.addEventListener(type, this.keep, type === "scrollend");
    this.update(data);
  }

  async update(data) {
    this.data = data;
    const [imageSet, findings] = await Promise.all([this.fetch("imageSet"), this.fetch("findings")]);
    if (data !== this.data || !imageSet || !findings) return;
    this.rivals = data.rivals;
    this.photo = data.photo;
    const starting = this.opening !== data.opening;
    if (starting) this.start(imageSet, findings);
    const { auditor } = this;
    Object.assign(auditor, { findings, sentences: data.sentences, failed: data.failed });
    auditor.history.known = data.corrections;
    if (starting) auditor.against = data.against;
    // A visitor's edits are stored nowhere else, so they stay pending.
    if (data.stored && this.serial && data.acknowledged === this.serial) auditor.history.pending = [];
    if (starting && auditor.history.pending.length) this.send();
    auditor.draw();
    this.remember();
  }

  /** Nothing if the address has been replaced meanwhile, in which case newer data is on its way. */
  fetch(part) {
    const address = this.data[part];
    if (this.fetched[part]?.address !== address) {
      const content = fetch(`.${address}`)
        .then((response) => (response.ok ? response.json() : null))
        .catch(() => {
          this.fetched[part] = null; // the connection broke, so the next update tries again
        });
      this.fetched[part] = { address, content };
    }
    return this.fetched[part].content;
  }

  start(imageSet, findings) {
    const { key, opening, name, tab } = this.data;
    // Each audit's place and Undo history outlive a visit to another page and a reload.
    const kept = JSON.parse(sessionStorage.getItem(`wsl-viz-audit-${key}`));
    this.auditor?.node.remove();
    this.key = key;
    this.opening = opening;
    this.serial = kept?.serial;
    this.auditor = new Auditor(this.parent, { name, imageSet, findings }, this, kept?.place ?? { tab }, kept?.history);
  }

  send(more = {}) {
    const { history, against, view } = this.auditor;
    this.serial = Date.now() + Math.random();
    this.remember();
    const opened = view.opened ?? null;
    this.report({ edits: [...history.pending], against, opened, key: this.key, serial: this.serial, ...more });
  }

  remember() {
    if (!this.auditor?.node.isConnected) return;
    const { place, history } = this.auditor;
    sessionStorage.setItem(`wsl-viz-audit-${this.key}`, JSON.stringify({ place, history, serial: this.serial }));
  }

  close() {
    window.removeEventListener("pagehide", this.keep);
    document.removeEventListener("visibilitychange", this.refresh);
  }
}

export default asComponent(LiveAudit);
