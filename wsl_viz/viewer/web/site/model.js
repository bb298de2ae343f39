// The model as the page sees it: loading it in a worker, and asking it about images.

import { Scene } from "../core/scene.js";
import { fetchAsset } from "./download.js";
import { isolatedWorker } from "./isolation.js";
import { VisitorError, WorkerClient } from "./rpc.js";
import { payloadId, scenePayload } from "./scene.js";

const SHOWN_SIDE = 1280;
const TILED_SHOWN_SIDE = 2560;
const MAX_FILE_MB = 200;
const GPU_SLACK = 0.2; // between its scores and Python's, on the first example
const FIRST_SIDE = 224; // until the model's speed is known
const WARM_UP = { rgb: new Uint8Array(3), width: 1, height: 1 };

/** In order of preference. `?backend=wasm` or `?backend=webgpu` in the address overrides the first choice. */
async function executionProviders() {
  const wanted = new URLSearchParams(location.search).get("backend");
  const adapter = wanted !== "wasm" && (await navigator.gpu?.requestAdapter().catch(() => null));
  // A GPU that is emulated in software is slower than WebAssembly.
  return adapter && (wanted === "webgpu" || !adapter.info?.isFallbackAdapter) ? ["webgpu", "wasm"] : ["wasm"];
}

/** From the file's header alone, so that a huge image is refused before it is decoded. */
async function imageSize(file) {
  const image = Object.assign(new Image(), { src: URL.createObjectURL(file) });
  await new Promise((resolve) => Object.assign(image, { onload: resolve, onerror: resolve }));
  URL.revokeObjectURL(image.src);
  return [image.naturalWidth, image.naturalHeight];
}

export class BrowserModel {
  /** `changed()` is called whenever `progress`, `ready` or `errorText` changes. */
  constructor(site, changed) {
    this.site = site;
    this.changed = changed;
    this.images = new WorkerClient(site.workers.image);
    this.network = new WorkerClient(site.workers.model);
    this.sides = site.model.sides;
    this.ownSide = this.sides.at(-1);
    this.progress = null;
    this.ready = false;
    this.errorText = "";
    this.cached = false;
    this.threads = 1;
    this.prototypes = null;
    addEventListener("online", () => this.errorText && this.load());
  }

  async load() {
    this.setState({ ready: false, errorText: "", progress: null });
    if (location.protocol === "file:") {
      return this.setState({
        errorText: "A browser runs the model only from a web server, and not from a folder on disk.",
      });
    }
    this.providers ??= await executionProviders();
    this.provider = this.providers[0];
    try {
      await this.start();
      this.setState({ ready: true });
    } catch (error) {
      this.network.stop();
      // Offline, only the runtime that was used before is at hand.
      if (this.dropProvider()) return this.load();
      this.providers = null;
      const errorText =
        error instanceof VisitorError ? error.message : `This browser cannot run the model (${error.message}).`;
      this.setState({ errorText });
    }
  }

  async start() {
    const { site, provider, sides } = this;
    if (provider === "wasm") this.network.start(await isolatedWorker(site.workers.frame));
    const request = { base: new URL(".", location.href).href, runtime: site.runtimes[provider], provider };
    const loaded = await this.network.call("load", { ...request, graph: site.model.graph }, (progress) =>
      this.setState({ progress }),
    );
    Object.assign(this, loaded, { secondsPerPixel: null });
    if (provider === "webgpu") await this.checkScores();
    // The browser optimises WebAssembly only once it has run.
    else if (sides.length) await this.network.call("run", { pixels: WARM_UP, side: sides[0] });
  }

  /** GPU drivers differ, and a wrong one fails without an error. */
  async checkScores() {
    const { pixels } = await this.read(this.site.examples[0], { shownSide: 0 });
    const { scores } = await this.network.call("run", { pixels, side: this.ownSide });
    const example = new Scene(this.site.scene);
    const near = ({ label, score }) => Math.abs(score - scores[label]) <= GPU_SLACK;
    if (!example.rank(example.own).byLabel.every(near)) throw new Error("its GPU gives other scores");
  }

  dropProvider() {
    return this.providers?.length > 1 && this.providers.shift();
  }

  setState(state) {
    Object.assign(this, state);
    this.changed();
  }

  /** The largest size that the model reads within about `seconds`, or its smallest. */
  sideWithin(seconds) {
    const most = this.secondsPerPixel ? Math.sqrt(seconds / this.secondsPerPixel) : FIRST_SIDE;
    return this.sides.findLast((side) => side <= most) ?? this.sides[0];
  }

  /** A visitor's file as a photo for the gallery, with its decoded `image`. */
  async open(/** @type {File} */ file) {
    const refusal = (cause) => new VisitorError(`${file.name}: ${cause}.`);
    const limit = this.site.model.reading.refusedPixels;
    if (file.size > MAX_FILE_MB * 1e6) throw refusal(`the file is past the limit of ${MAX_FILE_MB} MB`);
    const [width, height] = await imageSize(file);
    if (width * height > limit)
      throw refusal(`${width} x ${height} pixels is past the limit of ${limit / 1e6} megapixels`);
    const unreadable = refusal("not an image that this browser reads, or damaged, or too large. Try a JPEG or a PNG");
    if (!width) throw unreadable;
    const image = await this.read({ file }).catch((error) => {
      throw error instanceof VisitorError ? error : unreadable;
    });
    return { id: payloadId(), name: file.name, file, thumbnail: image.thumbnail, width, height, image };
  }

  /** An example's `file` is a URL until it is first needed. */
  async fileOf(photo) {
    if (typeof photo.file === "string") photo.file = await (await fetchAsset(photo.file)).blob();
    return photo.file;
  }

  async read(photo, options = {}) {
    const { reading, screensBlanks, tiledPixels } = this.site.model;
    const usual = { ...reading, screen: screensBlanks, shownSide: tiledPixels ? TILED_SHOWN_SIDE : SHOWN_SIDE };
    return this.images.call("readImage", { ...usual, ...options, file: await this.fileOf(photo) });
  }

  /** An image's `scene`, and the `features` that its modalities need. */
  async explain(name, image, side = this.ownSide) {
    const outputs = await this.network.call("run", { pixels: image.pixels, side }).catch((error) => {
      // After an error, such as running out of memory, the runtime is of no further use.
      if (this.ready) {
        this.network.stop();
        this.dropProvider();
        this.load();
      }
      throw new VisitorError(`${name}: the model could not run on it (${error.message}).`);
    });
    if (side) this.secondsPerPixel = outputs.seconds / side ** 2;
    const scene = scenePayload(this.site, name, image, outputs);
    // At another size every image is somewhat unlike the training images.
    const smaller = side < this.ownSide && { scope: `at ${side} px`, outOfDistribution: false };
    return { scene: { ...scene, ...smaller }, features: { projected: outputs.projected, layer: outputs.layer } };
  }

  /** @returns {Promise<ModalitiesPayload>} */
  async modalities(/** @type {Scene} */ scene, { projected, layer }, label, only = null) {
    const { prototypes } = this.site.model;
    this.prototypes ??= prototypes && new Int16Array(await (await fetchAsset(prototypes)).arrayBuffer());
    const ofClass = (all) => all?.slice(...[label, label + 1].map((at) => (at * all.length) / scene.classes.length));
    const stored = this.prototypes && Float32Array.from(ofClass(this.prototypes), (value) => value / 32767);
    const request = { values: scene.maps[label].values.slice(), projected, stored, layer: ofClass(layer), only };
    return { id: payloadId(), label, ...(await this.images.call("assignModalities", request)) };
  }

  /** @returns {Promise<ObjectsPayload>} */
  async objects(/** @type {Scene} */ scene, { present, ranked }, maps = scene.maps) {
    const labels = present.length ? present : ranked.slice(0, scene.anomaly ? undefined : 1).map((one) => one.label);
    const found = await this.images.call("findObjects", {
      maps: labels.map((label) => maps[label].values),
      labels,
      named: present.length > 0,
      layout: scene.grid.layout,
      photo: new URL(scene.photo, location.href).href,
      width: scene.width,
      height: scene.height,
      settings: this.site.model.objects,
    });
    return { id: payloadId(), ...found };
  }
}
