// Small helpers for building the page. Text only ever goes in as text, never as markup.

const SVG_TAGS = new Set(["svg", "g", "path", "text", "line", "circle"]);
// Ends a path in a round dot. Firefox would stretch one of no length along with the drawing.
export const DOT = "h1e-5";

/** `el("button.wide", { title: "…", onclick }, "label")`. */
export function el(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag || "div");
  node.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node[name] = value;
    else node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

export function setText(node, text) {
  if (node.textContent === text) return;
  // Changing a text node is cheaper to lay out than replacing it.
  if (text && node.childNodes.length === 1 && node.firstChild.nodeType === Node.TEXT_NODE) node.firstChild.data = text;
  else node.textContent = text;
}

/** Setting an attribute to the value it has would still restyle the node. */
export function setAttribute(node, name, value) {
  if (node.getAttribute(name) !== value) node.setAttribute(name, value);
}

export function setPressed(node, pressed) {
  setAttribute(node, "aria-pressed", String(pressed));
}

export function show(node, visible) {
  node.toggleAttribute("hidden", !visible);
}

/** Make `parent` hold `count` children, and return them. Rows are reused, so focus survives a redraw. */
export function keepChildren(parent, count, make) {
  while (parent.children.length > count) parent.lastChild.remove();
  while (parent.children.length < count) parent.append(make(parent.children.length));
  return [...parent.children];
}

/** A function that runs `work` only when one of `keys` differs from the last call's. */
export function whenChanged() {
  let last = null;
  return (keys, work) => {
    if (last?.length === keys.length && keys.every((key, i) => key === last[i])) return;
    last = keys;
    work();
  };
}

export function signed(value, digits = 2) {
  return value
    .toFixed(digits)
    .replace(/^-(?=[0.]*$)/, "")
    .replace("-", "−");
}

export function rounded(value, digits = 2) {
  return Number(value.toFixed(digits));
}

export function percent(share) {
  if (share > 0.995 && share < 1) return ">99%";
  return share > 0 && share < 0.005 ? "<1%" : `${Math.round(share * 100)}%`;
}

export function toggled(list, item) {
  return list.includes(item) ? list.filter((other) => other !== item) : [...list, item];
}

/** Python packs an array in base64. A web site makes its own, which need no decoding. */
export function decode(packed, Type) {
  if (packed instanceof Type) return packed;
  const text = atob(packed);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Type(bytes.buffer);
}

export function listed(items) {
  return new Intl.ListFormat("en-GB").format(items.map(String));
}

export function plural(count, noun) {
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

/** A button that shows only a sign, and so needs its title for a screen reader. */
export function iconButton(title, sign, onclick) {
  return el("button", { type: "button", title, "aria-label": title, onclick }, sign);
}

/** A row of buttons of which one is pressed. `choices` maps each value to its title. */
export function chooser(name, choices, choose) {
  const buttons = Object.entries(choices).map(([value, title]) =>
    el("button", { type: "button", value, onclick: () => choose(value) }, title),
  );
  const node = el(".chooser", { role: "group", "aria-label": name }, ...buttons);
  node.press = (chosen) => {
    for (const button of buttons) setPressed(button, button.value === chosen);
  };
  return node;
}

/** A chooser that switches between the views of a page. */
export function tabBar(name, choices, choose) {
  const node = chooser(name, choices, choose);
  node.classList.replace("chooser", "tabs");
  return node;
}

export function checkbox(title, change) {
  const input = el("input", { type: "checkbox", onchange: () => change(input.checked) });
  return Object.assign(el("label.check", {}, input, title), { input });
}
