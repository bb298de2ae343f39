// A site's first page. It stands where Python does in Explore: the viewer reports its view, and this answers.

import { el, pushButton, setPressed, setText, show } from "../core/dom.js";
import { Scene } from "../core/scene.js";
import { Viewer } from "../explore/viewer.js";
import { SiteCamera } from "./camera.js";
import { fetchAsset } from "./download.js";
import { Shell } from "./shell.js";
import { Trials } from "./trials.js";

const PREVIEW_SECONDS = 0.3;
const PROMPT_SECONDS = 1; // an answer that comes sooner needs no preview

export class SiteExplorer {
  constructor(site) {
    this.site = site;
    this.examples = new Map(site.examples.map((example) => [example.id, example]));
    this.shell = new Shell(site, this, site.hasLessons ? el("a", { href: "learn.html" }, "Lessons") : null);
    this.shell.node.querySelector("h1").append(" ", el("small", {}, site.knows));
    if (site.caution) this.shell.node.append(el("p.note.caution", {}, site.caution));
    this.model = this.shell.model;
    this.cameraButton = pushButton("Camera", () => this.useCamera(!this.camera));
    if (!site.scene.numbers) this.shell.actions.append(this.cameraButton); // its live view is one of classes
    this.node = el("div");
    this.shell.node.after(this.node);
    this.running = {};
    const [first] = site.examples;
    first.scene = site.scene;
    this.open(first, { ...site.view, photo: first.id });
    this.viewer = new Viewer(this.node, this.data, () => this.work());
    this.shell.rest();
  }

  photoOf(id) {
    return this.examples.get(id) ?? this.shell.photos.get(id);
  }

  receive(photo) {
    this.useCamera(false);
    this.viewer.change({ photo: photo.id }, false);
    this.send({});
    this.work();
  }

  modelChanged() {
    if (!this.model.ready) return;
    this.camera?.answer();
    this.work();
  }

  /** The photo stays on the page until the camera's first frame, so that a refusal leaves something to use. */
  useCamera(on) {
    this.camera?.close();
    const keep = (file) => this.shell.take([file]);
    this.camera = on ? new SiteCamera(this.site, this.model, () => show(this.node, false), keep) : null;
    if (on) this.node.before(this.camera.node);
    show(this.node, true);
    setText(this.cameraButton, on ? "Close the camera" : "Camera");
    setPressed(this.cameraButton, on);
  }

  send(changes) {
    const photos = [...[...this.shell.photos.values()].reverse(), ...this.examples.values()];
    this.data = { ...this.data, ...changes, gallery: { id: photos.map((one) => one.id).join(), photos } };
    this.viewer?.update(this.data);
  }

  open(photo, view) {
    if (this.shown && this.shown !== photo) this.shown.features = null;
    this.shown = photo;
    this.trials = new Trials(this.model, photo);
    this.opened = view.label;
    this.data = { ...this.site.choices, scene: photo.scene, view, credit: photo.credit, modalities: photo.modalities };
    this.send({});
  }

  /** The view for another scene. Sliders that were moved stay, and so does a class picked on the photo's preview. */
  viewOf(photo) {
    const { view, scene: last } = this.viewer;
    const scene = new Scene(photo.scene);
    const fresh = photo !== this.shown && { edits: [], window: null, versus: null, hidden: [], threshold: null };
    const next = { ...view, ...fresh, off: [], ...(last.samePooling(last.own, view) && scene.own) };
    if (fresh || view.label === this.opened) next.label = scene.rank(next).ranked[0].label;
    return next.tab === "whatif" && scene.tiled ? { ...next, tab: "evidence" } : next;
  }

  /** Each queue does one job at a time, and then looks at the view again, so that nothing outdated queues. */
  work() {
    const frame = this.viewer.frame();
    const wanted = this.photoOf(frame.view.photo) ?? this.shown;
    if (wanted.scene && wanted.scene !== this.data.scene) {
      this.open(wanted, this.viewOf(wanted));
      return this.work();
    }
    const trial = this.trials.payload(frame.view.edits);
    if (trial !== this.data.trial) this.send({ trial, errorText: undefined });
    const slow = this.modelJob(wanted, frame);
    this.shell.announce(slow?.activity ?? "");
    this.start("quick", this.quickJob(wanted, frame));
    if (this.model.ready) this.start("model", slow);
  }

  /** A job that failed is not tried again until the view changes. */
  async start(queue, job) {
    const { view } = this.viewer;
    if (!job || this.running[queue]) return;
    this.running[queue] = job;
    const errorText = await this.shell.attempt(job.run);
    this.running[queue] = null;
    if (errorText) this.giveUp(view, errorText);
    this.work();
  }

  giveUp(view, errorText) {
    if (view.photo === this.viewer.view.photo) this.viewer.change({ photo: this.shown.id }, false);
    this.failed = this.viewer.view;
    this.send({ errorText });
  }

  /** What needs no model: an example's stored evidence, objects, and modalities from features that are at hand. */
  quickJob(wanted, /** @type {Frame} */ { scene, view, maps, result, modalities }) {
    const { model, data, shown } = this;
    const sendFor = (changes) => this.data.scene === data.scene && this.send(changes);
    if (view === this.failed) return null;
    if (wanted.evidence && (wanted !== shown || view.tab === "modalities")) {
      const run = async () => {
        const stored = await (await fetchAsset(wanted.evidence)).json();
        Object.assign(wanted, { ...stored, scene: wanted.scene ?? stored.scene, evidence: null });
        if (wanted === shown) sendFor({ modalities: stored.modalities });
      };
      return { run };
    }
    const recipe = JSON.stringify([result.present, view.off.length && [view.label, view.maps, view.off]]);
    if (scene.peaks && data.found?.recipe !== recipe) {
      return { run: async () => sendFor({ found: { ...(await model.objects(scene, result, maps)), recipe } }) };
    }
    if (modalities || view.tab !== "modalities" || !shown.features) return null;
    const only = scene.tiled ? view.maps : null;
    return {
      run: async () => sendFor({ modalities: await model.modalities(scene, shown.features, view.label, only) }),
    };
  }

  modelJob(wanted, /** @type {Frame} */ { view, modalities }) {
    const { trials } = this;
    if (view === this.failed || (wanted.evidence !== undefined && !wanted.scene)) return null;
    const lacksFeatures = view.tab === "modalities" && !modalities && !wanted.features && !wanted.evidence;
    if (!wanted.scene || wanted.scene.scope || lacksFeatures) {
      const { tiledPixels } = this.site.model;
      const slow = tiledPixels && wanted.width * wanted.height > tiledPixels ? " in tiles, which takes a while" : "";
      return { activity: `Reading ${wanted.name}${slow}…`, run: () => this.explain(wanted) };
    }
    const edits = view.tab === "whatif" && trials.missing(view.edits);
    return edits && { activity: "Reading the edited photo…", run: () => trials.run(edits, (id) => this.photoOf(id)) };
  }

  /** A new photo is first read at a low resolution, if the model's own is slow. */
  async explain(photo) {
    const { model } = this;
    const previewed = !photo.scene && model.sideWithin(PROMPT_SECONDS) < model.ownSide;
    photo.image ??= await model.read(photo);
    const side = previewed ? model.sideWithin(PREVIEW_SECONDS) : model.ownSide;
    const { scene, features } = await model.explain(photo.name, photo.image, side);
    // An example keeps its stored evidence, unless the browser had to shrink it to another grid.
    const alike = (a, b) => a.rows === b.rows && a.columns === b.columns;
    if (!photo.scene || photo.scene.scope || !alike(photo.scene.grid, scene.grid)) {
      Object.assign(photo, { scene, modalities: null });
    }
    if (!scene.scope) Object.assign(photo, { features, image: null });
  }
}
