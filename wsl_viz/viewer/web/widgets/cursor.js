// Pointing at a photo with the keyboard: the arrows move a cursor, and Enter stands for a click.

import { el } from "../core/dom.js";

const CURSOR_STEP = 0.025;
export const ARROW_KEYS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export function putAt(node, point) {
  const [x, y] = point;
  Object.assign(node.style, { left: `${x * 100}%`, top: `${y * 100}%` });
}

/** `press(point, event)` gets the cursor's place as shares of the frame. */
export function addKeyboardCursor(frame, title, press) {
  const cursor = el("span.cursor");
  let point = [0.5, 0.5];
  frame.append(cursor);
  const ariaLabel = `${title} With a keyboard, aim with the arrows and press Enter.`;
  Object.assign(frame, { tabIndex: 0, role: "application", ariaLabel });
  // Shift alone would make the focus visible, and the cursor would pass for a mark.
  frame.addEventListener("pointerdown", () => frame.classList.add("pointed"));
  frame.addEventListener("keyup", (event) => event.key === "Tab" && frame.classList.remove("pointed"));
  frame.onkeydown = (event) => {
    const step = ARROW_KEYS[event.key];
    if (!step && event.key !== "Enter") return;
    event.preventDefault();
    frame.classList.remove("pointed");
    if (step) point = point.map((at, axis) => Math.min(1, Math.max(0, at + step[axis] * CURSOR_STEP)));
    else press(point, event);
    putAt(cursor, point);
  };
}
