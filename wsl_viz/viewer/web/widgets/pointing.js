// The one way to point at a photo: a click or a drag, with Shift or the right button for "this is not", or the keys.

import { el, keepChildren, setAttribute, setText } from "../core/dom.js";
import { addKeyboardCursor, putAt } from "./cursor.js";

const DRAG_PIXELS = 6;

/**
 * `shows()` is the chosen tool: true, false, or null while pointing is off. `moving` hears a gesture as it grows, and
 * null if it is called off; `done` hears it at its end. A gesture is `{ path, shows, dragged }`, in shares of the photo.
 */
export function listenForPointing(picture, title, { shows, done, moving = (_gesture) => {} }) {
  const { frame } = picture;
  let gesture = null;
  let origin = [0, 0];
  const begin = (point, event) => {
    const against = event.button === 2 || event.ctrlKey;
    return { path: [point], shows: !against && shows() !== event.shiftKey, dragged: false };
  };
  frame.onpointerdown = (event) => {
    if (shows() === null || event.button === 1) return;
    if (event.isTrusted) frame.setPointerCapture(event.pointerId);
    gesture = begin(picture.place(event), event);
    origin = [event.clientX, event.clientY];
    moving(gesture);
  };
  frame.onpointermove = (event) => {
    if (!gesture) return;
    gesture.path.push(picture.place(event));
    gesture.dragged ||= Math.hypot(event.clientX - origin[0], event.clientY - origin[1]) > DRAG_PIXELS;
    moving(gesture);
  };
  frame.onpointerup = () => {
    const ended = gesture;
    gesture = null;
    if (ended) done(ended);
  };
  // A finger that scrolls the page marks nothing.
  frame.onpointercancel = () => {
    gesture = null;
    moving(null);
  };
  frame.oncontextmenu = (event) => {
    if (shows() !== null) event.preventDefault();
  };
  addKeyboardCursor(frame, title, (point, event) => shows() !== null && done(begin(point, event)));
}

/** Each of `marks` is `{ x, y, shows }`, with `x1` and `y1` for a box, whose dot is at its first corner. */
export function drawMarks(parent, marks) {
  keepChildren(parent, marks.length, () => el("span", {}, el("span.box"), el("span.dot"))).forEach((node, i) => {
    const { x, y, x1, y1, shows } = marks[i];
    const [box, dot] = node.children;
    box.hidden = (x1 ?? null) === null;
    for (const part of [box, dot]) {
      putAt(part, [x, y]);
      setAttribute(part, "data-shows", String(shows));
    }
    if (!box.hidden) Object.assign(box.style, { width: `${(x1 - x) * 100}%`, height: `${(y1 - y) * 100}%` });
    setText(dot, shows ? "+" : "−");
  });
}
