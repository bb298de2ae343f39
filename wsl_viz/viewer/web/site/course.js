// A site's lessons. The course asks for a screen's material, which is precomputed, or made here for a visitor's photo.

import { el, show } from "../core/dom.js";
import { Scene } from "../core/scene.js";
import { Course } from "../learn/course.js";
import { fetchAsset } from "./download.js";
import { Shell } from "./shell.js";

const OWN_PHOTO = "You can repeat this screen on your own photo, which stays on this device.";
const NO_OWN_PHOTO = "This screen is precomputed, so your own photo cannot be used here.";

/** The place that the address names, as ui/learn/session.py reads it. */
function placeOfAddress({ screens, credits }) {
  const query = new URLSearchParams(location.search);
  const [lesson, part] = ["lesson", "part"].map((name) => Number(query.get(name) ?? 1));
  const screen = screens.findIndex((one) => one.lesson === lesson && one.part === part);
  const photo = Object.hasOwn(credits, query.get("example")) ? query.get("example") : null;
  return { screen: Math.max(screen, 0), photo, presenting: query.get("present") === "1" };
}

export class SiteCourse {
  constructor(site) {
    this.stored = site.course;
    this.shell = new Shell(site, this, el("a", { href: "./" }, `Explore ${site.title}`));
    this.model = this.shell.model;
    this.asked = new Set();
    this.data = { ...site.course, place: placeOfAddress(site.course), moves: 0, withoutApp: true };
    this.report = { place: this.data.place };
    this.course = new Course(document.querySelector("main"), this.data, (report) => this.onReport(report));
    this.drawShell();
  }

  send(changes) {
    const gallery = [...[...this.shell.photos.values()].reverse(), ...this.stored.gallery];
    this.data = { ...this.data, material: null, trial: null, failed: false, gallery, ...changes };
    this.course.update(this.data);
  }

  move(values) {
    this.send({ place: { ...this.course.place, ...values }, moves: this.data.moves + 1 });
  }

  receive(photo) {
    if (this.stored.screens[this.course.place.screen].takesPhotos) this.move({ photo: photo.id });
    else this.shell.say(NO_OWN_PHOTO);
  }

  modelChanged() {
    if (this.model.ready) this.onReport(this.report);
  }

  /** The model is downloaded only once a visitor gives a photo. */
  drawShell() {
    const { screen, photo } = this.course.place;
    const { takesPhotos } = this.stored.screens[screen];
    show(this.shell.chooser, takesPhotos);
    this.shell.rest(!takesPhotos ? NO_OWN_PHOTO : this.shell.photos.has(photo) ? undefined : OWN_PHOTO);
  }

  onReport(report) {
    this.report = report;
    const { place, drawn, wanted } = report;
    const screen = this.stored.screens[place.screen];
    const photo = screen.example && (place.photo ?? screen.example);
    const own = photo && !Object.hasOwn(this.stored.credits, photo);
    if (own && !(screen.takesPhotos && this.shell.photos.has(photo))) return this.move({ photo: null });
    this.drawShell();
    const load = async (url) => (await fetchAsset(url)).json();
    if (wanted) this.once(`refit ${wanted}`, async () => ({ trial: await load(this.stored.trials[wanted.join()]) }));
    if (drawn || (own && !this.model.ready)) return;
    const key = `${place.screen} ${photo}`;
    this.once(key, async () => {
      const made = own ? this.material(screen, this.shell.photos.get(photo)) : load(this.stored.materials[key]);
      return { material: { ...(await made), screen: place.screen, photo } };
    });
  }

  async once(key, answer) {
    if (this.asked.has(key)) return;
    this.asked.add(key);
    const { place } = this.report;
    if (await this.shell.attempt(async () => this.send(await answer()))) this.send({ failed: true, place });
    this.asked.delete(key);
  }

  /** As lessons/material.py makes it. */
  async material({ kind }, photo) {
    const { model } = this;
    photo.explained ??= await model.explain(photo.name, photo.image ?? (await model.read(photo)));
    const { scene, features } = photo.explained;
    const material = { scenes: [scene], truth: { shows: [], lacks: [] } };
    if (!["modalities", "collapse"].includes(kind)) return material;
    const decoded = new Scene(scene);
    return {
      ...material,
      modalities: await model.modalities(decoded, features, decoded.rank(scene.own).ranked[0].label),
    };
  }
}
