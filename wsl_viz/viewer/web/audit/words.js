// The audit's small shared pieces of text and form.

import { el, percent } from "../core/dom.js";

export function namesOf(album, names) {
  return names.join(", ") || album.nothing;
}

export function answerOf(album, verdict) {
  return `${namesOf(album, verdict.answer)} ${percent(verdict.probability)}`;
}

export function conceptTitle({ id, name }) {
  return name ? `concept ${id}: ${name}` : `concept ${id}`;
}

export function figureOf(value) {
  return `${Number(value.toFixed(1))}%`;
}

export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export function pushButton(title, onclick, kind = "") {
  return el(`button${kind}`, { type: "button", onclick }, title);
}

/** A labelled list. `offer` takes [value, title] pairs and the chosen value, all as text. */
export function picker(name, choose) {
  const select = el("select", { "aria-label": name, onchange: () => choose(select.value) });
  let offered = "";
  select.offer = (pairs, chosen) => {
    if (offered !== JSON.stringify(pairs)) {
      offered = JSON.stringify(pairs);
      select.replaceChildren(...pairs.map(([value, title]) => el("option", { value }, title)));
    }
    select.value = chosen;
  };
  return select;
}
