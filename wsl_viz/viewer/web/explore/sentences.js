// The evidence in plain words. A model cannot name parts, so the words say where regions lie and what they outweigh.

import { listed, percent, signed } from "../core/dom.js";

const MOSTLY = 0.7; // of some regions lie in a place, if it is named
const SLIGHT = 0.1; // of the evidence for a class: less than this against it is not worth a look
const TIE = 1e-4; // scores this close may be ranked otherwise by Python
const SURE = 0.5;
const LIKELY_RIVALS = 5;
const NAMED = 3;
const SAMPLED = 1024; // regions, of a large scene's tens of thousands
// The smaller places come first.
const PLACES = {
  "in the middle": [0.25, 0.25, 0.75, 0.75],
  "at the upper left": [0, 0, 0.5, 0.5],
  "at the upper right": [0.5, 0, 1, 0.5],
  "at the lower left": [0, 0.5, 0.5, 1],
  "at the lower right": [0.5, 0.5, 1, 1],
  "on the left": [0, 0, 0.45, 1],
  "on the right": [0.55, 0, 1, 1],
  "near the top": [0, 0, 1, 0.4],
  "near the bottom": [0, 0.6, 1, 1],
  "down the middle": [0.3, 0, 0.7, 1],
  "across the middle": [0, 0.3, 1, 0.7],
};

function quoted(name) {
  return `“${name}”`;
}

function chanceInWords({ probability }) {
  return percent(probability).replace(">", "over ").replace("<", "under ");
}

function capital(text) {
  return text.replace(/^./u, (letter) => letter.toUpperCase());
}

function inAList(names) {
  const shown = names.length > NAMED ? [...names.slice(0, NAMED - 1), `${names.length - NAMED + 1} more`] : names;
  return listed(shown);
}

function sampleOf(regions) {
  const count = Math.min(regions.length, SAMPLED);
  return Array.from({ length: count }, (_, i) => regions[Math.floor((i * regions.length) / count)]);
}

/** Where most of some regions lie, if in one place. */
function placeOf({ rows, columns }, regions) {
  const needed = MOSTLY * regions.length;
  const holds = ([x0, y0, x1, y1]) => {
    let inside = 0;
    for (const region of regions) {
      const x = ((region % columns) + 0.5) / columns;
      const y = (Math.floor(region / columns) + 0.5) / rows;
      if (x > x0 && x < x1 && y > y0 && y < y1) inside++;
    }
    return inside >= needed;
  };
  return Object.keys(PLACES).find((place) => holds(PLACES[place]));
}

/** The leading class that some regions speak for most, if they speak for any. */
function resembledClass(maps, ranked, regions) {
  let like = null;
  let best = 0;
  for (const { label } of ranked.slice(0, LIKELY_RIVALS)) {
    const { values } = maps[label];
    const total = regions.reduce((sum, region) => sum + values[region], 0);
    if (total > best) [like, best] = [label, total];
  }
  return like;
}

/** Some of the "best" or "worst" regions as the subject of "speak". `like` names what they look like. */
function regionsPhrase(grid, regions, side, like) {
  if (regions.length === grid.count) return "the whole photo speaks";
  const [noun, s] = regions.length > 1 ? ["regions", ""] : ["region", "s"];
  const which = like ? `that look${s} more like ${quoted(like)}` : placeOf(grid, sampleOf(regions));
  return which ? `${s && "a "}${noun} ${which} speak${s}` : `its ${side} ${noun} speak${s}`;
}

/** True of the picture, which colours and tags each region by its own sign, whatever the mean of h+ or h− is. */
function evidenceSentence(/** @type {Frame} */ { scene, view, maps, map, regions, result }) {
  const { top, low, against } = result.byLabel[view.label];
  const name = quoted(scene.classes[view.label]);
  const off = !regions.minus.length || !view.alpha;
  const plus = regions.plus.slice(0, map.positive);
  const minus = regions.minus.slice(map.positive - scene.count);
  const like = !off && low < 0 && scene.classes[resembledClass(maps, result.ranked, sampleOf(minus))];
  const againstPhrase = () => `${regionsPhrase(scene.grid, minus, "worst", like)} against it`;
  if (map.peak <= 0) return `No region speaks for ${name}${like ? `, and ${againstPhrase()}` : ""}.`;
  const support = `${capital(regionsPhrase(scene.grid, plus, "best"))} for ${name}`;
  if (top <= 0) return `${support}, but the rest of h+ counts for more, and speaks against it.`;
  if (map.lowest >= 0) return `${support}, and nothing speaks against it.`;
  if (off && plus.length < regions.plus.length) return `${support}; the rest of h+ speaks against it, more weakly.`;
  if (off) return `${support}. Evidence against it is switched off.`;
  if (low >= 0) return `${support}; ${againstPhrase()}, but h− as a whole does not.`;
  if (-against < SLIGHT * top) return `${support}; what speaks against it counts for little.`;
  if (-against < top) return `${support}; ${againstPhrase()}, with ${percent(-against / top)} as much weight.`;
  return `${support}, but ${againstPhrase()}, with more weight.`;
}

/** What moves the score besides this map, if that is enough to matter. */
function offsetSentence(/** @type {Scene} */ scene, { top, against, offset }) {
  if (Math.abs(offset) <= Math.max(0.005, SLIGHT * Math.abs(top + against))) return "";
  return ` The term for ${scene.offsetName} ${offset > 0 ? "adds" : "takes off"} ${signed(Math.abs(offset))}.`;
}

/** What the answer would be without h−, given the names of its classes. */
export function withoutNegative(names) {
  return `Without evidence against, the model would ${names.length ? `say ${inAList(names.map(quoted))}` : "find nothing"}.`;
}

function anomalyAnswer(/** @type {Scene} */ scene, present, best) {
  const { normalClass, unfamiliar } = scene.anomaly;
  const reason = `The best score, ${signed(best.score)}, is ${present.length ? "above" : "not above"} ${signed(scene.threshold)}.`;
  if (present.length) return ["found", `Found: ${inAList(present.map((one) => scene.classes[one.label]))}`, reason];
  if (unfamiliar) return ["unlike", "No known class found", reason];
  return ["clean", "Nothing found", normalClass ? `Reads as ${quoted(normalClass)}. ${reason}` : reason];
}

function classCountSentence(/** @type {Scene} */ scene) {
  const count = scene.kept?.of ?? scene.classes.length;
  const classes = `${count.toLocaleString("en")} ${count > 1 ? "classes" : "class"}`;
  return scene.typed ? `You typed only ${classes}.` : `${quoted(scene.model)} knows only ${classes}.`;
}

/** The `kind` of answer, a title about the class whose map is shown, and a second line about the others. */
function answer(/** @type {Scene} */ scene, present, best, chosen) {
  if (scene.anomaly) return anomalyAnswer(scene, present, best);
  const said = (one) => `${scene.classes[one.label]}, ${chanceInWords(one)}`;
  if (scene.outOfDistribution)
    return ["unlike", "Unlike anything it learned", `Do not trust its best guess: ${said(best)}`];
  if (!present.length && chosen.score > best.score - TIE) {
    return ["none", "No class is present", `${classCountSentence(scene)} Nearest: ${said(chosen)}.`];
  }
  if (!present.includes(chosen)) {
    const name = scene.classes[chosen.label];
    const instead = present.length ? `The model says ${said(best)}.` : "No class is present.";
    return ["denied", `Why not ${name}?`, `${instead} It gives ${name} ${chanceInWords(chosen)}.`];
  }
  if (best.probability < SURE && !scene.multiLabel) return ["unsure", `Perhaps ${said(best)}`, ""];
  const others = present.filter((one) => one !== chosen);
  const names = others.map((one) => scene.classes[one.label]);
  const also = others.length > 1 ? `Also ${inAList(names)}` : others.length && `Also ${said(others[0])}`;
  const title = said(chosen); // "iPhone" stays as it is spelled
  return ["found", title === title.toLowerCase() ? capital(title) : title, also];
}

/** `frame` is what the viewer draws. */
export function inWords(/** @type {Frame} */ frame) {
  const { scene, view, result } = frame;
  const accepted = (alpha) => scene.decide(result.byLabel, alpha).map((label) => result.byLabel[label]);
  const present = accepted(view.alpha);
  const withoutMinus = accepted(0);
  const [kind, title, second] = answer(scene, present, result.ranked[0], result.byLabel[view.label]);
  const turned = present.length !== withoutMinus.length || present.some((one) => !withoutMinus.includes(one));
  const scope = [scene.scope, view.tab === "whatif" && view.edits.length && "unedited"].filter(Boolean).join(", ");
  return {
    kind,
    title,
    scope: scope && `(${scope})`,
    second: second || "",
    evidence: evidenceSentence(frame) + offsetSentence(scene, result.byLabel[view.label]),
    turn:
      turned && !scene.outOfDistribution ? withoutNegative(withoutMinus.map((one) => scene.classes[one.label])) : "",
  };
}
