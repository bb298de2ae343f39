// The audit as a Streamlit component. Its album and findings are large, so they are fetched, and only when they change.

import { asComponent } from "../core/component.js";
import { Auditor } from "./auditor.js";

const KEPT = "wsl-viz-audit"; // the tab's place and corrections, which outlive a visit to Explore and a reload

class LiveAudit {
  constructor(parent, data, report) {
    Object.assign(this, { parent, report, fetched: {} });
    this.keep = () => this.remember();
    window.addEventListener("pagehide", this.keep);
    for (const type of ["click", "change", "scrollend"]) parent.addEventListener(type, this.keep, type === "scrollend");
    this.update(data);
  }

  async update(data) {
    this.data = data;
    const [album, findings] = await Promise.all([this.fetch("album"), this.fetch("findings")]);
    if (data !== this.data || !album || !findings) return;
    Object.assign(this, { rivals: data.rivals, photo: data.photo });
    if (this.opening !== data.opening) this.start(album, findings);
    const { auditor } = this;
    auditor.findings = findings;
    // Once Python has answered the last wish, what it shows is the truth: it may have refused.
    if (data.heard === this.serial || !this.serial) auditor.wanted = data.wanted;
    auditor.draw();
    this.remember();
  }

  /** Nothing if the address has been replaced meanwhile, in which case newer data is on its way. */
  fetch(part) {
    const address = this.data[part];
    if (this.fetched[part]?.address !== address) {
      const content = fetch(`.${address}`).then((response) => (response.ok ? response.json() : null));
      this.fetched[part] = { address, content };
    }
    return this.fetched[part].content;
  }

  start(album, findings) {
    const { key, opening, name, tab, heard } = this.data;
    const stored = JSON.parse(sessionStorage.getItem(KEPT));
    const kept = stored?.key === key ? stored : null;
    this.auditor?.node.remove();
    Object.assign(this, { key, opening, serial: null });
    this.auditor = new Auditor(this.parent, { name, album, findings }, this, kept?.place ?? { tab });
    if (!heard && kept?.wanted.corrections.length) this.auditor.wish(kept.wanted);
  }

  send(wanted) {
    this.serial = Date.now() + Math.random();
    this.remember();
    this.report({ ...wanted, key: this.key, serial: this.serial, opened: this.auditor.view.opened ?? null });
  }

  remember() {
    if (!this.auditor?.node.isConnected) return;
    const { place, wanted } = this.auditor;
    sessionStorage.setItem(KEPT, JSON.stringify({ key: this.key, place, wanted }));
  }

  close() {
    window.removeEventListener("pagehide", this.keep);
  }
}

export default asComponent(LiveAudit);
