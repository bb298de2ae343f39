// The photos to choose from, with a badge on each one whose answer negative evidence changes.

import { el, keepChildren, setAttribute, setPressed, show } from "../core/dom.js";
import { withoutNegative } from "./sentences.js";

export class Gallery {
  constructor(choose, remove) {
    this.choose = choose;
    this.remove = remove;
    this.photos = el(".photos", { role: "group", "aria-label": "Photos" });
    this.key = el("p.note", {}, el("i.badge"), " changes the answer");
    this.node = el(".gallery", {}, this.photos, this.key);
  }

  /** `badges` has, for each photo with a badge, the classes of its answer without h−. */
  draw(/** @type {ViewerData} */ { gallery, badges = {}, view }) {
    const photos = gallery?.photos ?? [];
    keepChildren(this.photos, photos.length, () => this.card()).forEach(({ children: [button, remover] }, i) => {
      const { id, name, thumbnail } = photos[i];
      const turn = badges[id] ? `${withoutNegative(badges[id])} That is at the setting that the model opens on.` : "";
      if (button.value !== id) Object.assign(button.firstChild, { src: thumbnail, alt: name });
      Object.assign(button, { value: id, title: turn ? `${name}: negative evidence changes the answer` : name });
      setAttribute(button.lastChild, "title", turn);
      show(button.lastChild, turn);
      setPressed(button, id === view.photo);
      show(remover, id === view.photo && gallery.uploads?.includes(id));
    });
    show(this.key, Object.keys(badges).length);
    show(this.node, photos.length);
  }

  card() {
    const badge = el("i.badge", { "data-testid": "badge", "aria-hidden": "true" });
    const button = el("button", { type: "button", onclick: () => this.choose(button.value) }, el("img"), badge);
    // The second click of a double click would remove the photo that has taken its place.
    const onclick = (event) => event.detail < 2 && this.remove(button.value);
    const title = "Remove this photo";
    return el(".photo", {}, button, el("button.remove", { type: "button", title, "aria-label": title, onclick }, "×"));
  }
}
