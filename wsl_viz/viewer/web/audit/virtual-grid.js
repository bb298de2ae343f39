// A scrolling grid that holds only the cards in sight, so that it is as quick with thousands as with ten.

import { el, setText, show } from "../core/dom.js";

const CARD_GAP = 10;

export class VirtualGrid {
  /** `make()` gives a card: `{ node, draw(item) }`. A card is at least `width` wide, and `height` high. */
  constructor({ width, height }, make) {
    this.width = width;
    this.height = height;
    this.make = make;
    this.items = [];
    this.cards = new Map();
    this.spare = [];
    this.content = el(".content", { role: "list" });
    this.empty = el("p.empty", { hidden: "" });
    this.node = el(".virtual-grid", { tabindex: "0", onscroll: () => this.place() }, this.content, this.empty);
    new ResizeObserver(() => this.place()).observe(this.node);
  }

  /** Show these items, or the sentence if there are none. Cards in sight are drawn again. */
  fill(items, whenEmpty) {
    this.items = items;
    setText(this.empty, whenEmpty);
    show(this.empty, !items.length);
    this.place(true);
  }

  place(redraw = false) {
    const { clientWidth, clientHeight } = this.node;
    if (!clientWidth) return;
    const across = Math.max(1, Math.floor((clientWidth + CARD_GAP) / (this.width + CARD_GAP)));
    const step = (clientWidth + CARD_GAP) / across;
    const down = this.height + CARD_GAP;
    this.content.style.height = `${Math.ceil(this.items.length / across) * down}px`;
    const { scrollTop } = this.node;
    const first = Math.max(0, Math.floor(scrollTop / down) - 1) * across;
    const end = Math.min(this.items.length, (Math.ceil((scrollTop + clientHeight) / down) + 1) * across);
    for (const [slot, card] of this.cards) {
      if (slot < first || slot >= end) {
        this.cards.delete(slot);
        this.spare.push(card);
        card.node.remove();
      }
    }
    for (let slot = first; slot < end; slot++) {
      const fresh = !this.cards.has(slot);
      const card = fresh ? this.add(slot) : this.cards.get(slot);
      card.node.style.width = `${step - CARD_GAP}px`;
      card.node.style.translate = `${(slot % across) * step}px ${Math.floor(slot / across) * down}px`;
      if (fresh || redraw) card.draw(this.items[slot]);
    }
  }

  /** Cards stay in their order in the page, which is the order that the keyboard and a screen reader follow. */
  add(slot) {
    const card = this.spare.pop() ?? this.make();
    const next = Math.min(...[...this.cards.keys()].filter((other) => other > slot));
    card.node.style.height = `${this.height}px`;
    card.node.setAttribute("role", "listitem");
    this.content.insertBefore(card.node, this.cards.get(next)?.node ?? null);
    this.cards.set(slot, card);
    return card;
  }
}
