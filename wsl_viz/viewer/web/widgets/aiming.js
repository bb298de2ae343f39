// Pointing at a place in a picture with the keyboard.

import { rounded } from "../core/dom.js";

export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const AIM_STEP = 0.05;

/** The arrow keys move a cross, and Enter or Space calls `act` with its place, in shares of the image. */
export function aimWithKeys(picture, purpose, act) {
  let place = [0.5, 0.5];
  const { frame } = picture;
  const cross = () => picture.setPath("chosen", `M${place.join(" ")}m-.04 0h.08m-.04 -.04v.08`);
  Object.assign(frame, { tabIndex: 0, role: "group", ariaLabel: `The arrow keys move a cross, and Enter ${purpose}` });
  frame.onfocus = () => frame.matches(":focus-visible") && cross();
  frame.onblur = () => picture.setPath("chosen", "");
  frame.onkeydown = (event) => {
    const arrow = ARROWS[event.key];
    if (arrow) place = place.map((share, axis) => rounded(Math.min(Math.max(share + AIM_STEP * arrow[axis], 0), 1)));
    else if (event.key === "Enter" || event.key === " ") act(place);
    else return;
    event.preventDefault();
    cross();
  };
}
