// The evidence in plain words. A model cannot name parts, so the words say where regions lie and what they outweigh.

import { percent, signed } from "../core/dom.js";

const MOSTLY = 0.7; // of some regions lie in a place, if it is named
const SLIGHT = 0.1; // of the evidence for a class: less than this against it is not worth a look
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
  return new Intl.ListFormat("en-GB").format(shown);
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
function likeness(maps, ranked, regions) {
  let [like, best] = [null, 0];
  for (const { label } of ranked.slice(0, LIKELY_RIVALS)) {
    const { values } = maps[label];
    const total = regions.reduce((sum, region) => sum + values[region], 0);
    if (total > best) [like, best] = [label, total];
  }
  return like;
}

/** Some of the "best" or "worst" regions as the subject of "speak". `like` names what they look like. */
function speaking(grid, regions, side, like) {
  if (regions.length === grid.count) return "the whole photo speaks";
  const [noun, s] = regions.length > 1 ? ["regions", ""] : ["region", "s"];
  const which = like ? `that look${s} more like ${quoted(like)}` : placeOf(grid, sampleOf(regions));
  return which ? `${s && "a "}${noun} ${which} speak${s}` : `its ${side} ${noun} speak${s}`;
}

function evidenceSentence({ scene, view, maps, map, regions, result }) {
  const { top, low, against } = result.byLabel[view.label];
  const name = quoted(scene.classes[view.label]);
  const off = !regions.minus.length || !view.alpha;
  const [plus, minus] = [regions.plus.slice(0, map.positive), regions.minus.slice(map.positive - scene.count)];
  const like = !off && low < 0 && scene.classes[likeness(maps, result.ranked, sampleOf(minus))];
  const objection = () => `${speaking(scene.grid, minus, "worst", like)} against it`;
  if (top <= 0) {
    const none =
      map.peak <= 0 ? `No region speaks for ${name}` : `On balance, even its best regions speak against ${name}`;
    return like ? `${none}, and ${objection()}.` : `${none}.`;
  }
  const support = `${capital(speaking(scene.grid, plus, "best"))} for ${name}`;
  if (off) return `${support}. Evidence against it is switched off.`;
  if (map.lowest >= 0) return `${support}, and nothing speaks against it.`;
  if (low >= 0) return `${support}, and on balance even its worst regions do not speak against it.`;
  if (-against < SLIGHT * top) return `${support}; what speaks against it counts for little.`;
  if (-against < top) return `${support}; ${objection()}, with ${percent(-against / top)} as much weight.`;
  return `${support}, but ${objection()}, with more weight.`;
}

/** The classes that a model says yes to, best first, by each one's "score" or by its "top" alone. */
function accepted(scene, { ranked }, by) {
  if (!scene.multiLabel) return [ranked.reduce((best, one) => (one[by] > best[by] ? one : best))];
  return ranked.filter((one) => one[by] > (scene.threshold ?? 0));
}

/** What the answer would be without h−, given the names of its classes. */
export function withoutNegative(names) {
  return `Without evidence against, the model would ${names.length ? `say ${inAList(names.map(quoted))}` : "find nothing"}.`;
}

function finderAnswer(scene, present, best) {
  const { normalClass, unfamiliar } = scene.finder;
  const reason = `The best score, ${signed(best.score)}, is ${present.length ? "above" : "not above"} ${signed(scene.threshold)}`;
  if (present.length) return ["found", `Found: ${inAList(present.map((one) => scene.classes[one.label]))}`, reason];
  if (unfamiliar) return ["unlike", "No known class found", reason];
  return ["clean", "Nothing found", normalClass ? `Reads as ${quoted(normalClass)}. ${reason}` : reason];
}

/** The `kind` of answer, its title, and a second line on the chosen class or the others. */
function answer(scene, present, best, chosen) {
  if (scene.finder) return finderAnswer(scene, present, best);
  const said = (one) => `${scene.classes[one.label]}, ${chanceInWords(one)}`;
  const denied =
    !present.includes(chosen) &&
    `Not ${scene.classes[chosen.label]}: ${chanceInWords(chosen).replace(/^\d/, "only $&")}`;
  if (scene.unlike) return ["unlike", "Unlike anything it learned", `Do not trust its best guess: ${said(best)}`];
  if (!present.length) return ["none", "No class is present", chosen === best ? `Nearest: ${said(best)}` : denied];
  if (best.probability < SURE && !scene.multiLabel) return ["unsure", `Perhaps ${said(best)}`, denied];
  const others = present.slice(1).map((one) => scene.classes[one.label]);
  const also = others.length > 1 ? `Also ${inAList(others)}` : others.length && `Also ${said(present[1])}`;
  const title = said(best); // "iPhone" stays as it is spelled
  return ["found", title === title.toLowerCase() ? capital(title) : title, denied || also];
}

/** `frame` is what the viewer draws. */
export function inWords(frame) {
  const { scene, view, result } = frame;
  const [present, unopposed] = ["score", "top"].map((by) => accepted(scene, result, by));
  const [kind, title, second] = answer(scene, present, result.ranked[0], result.byLabel[view.label]);
  const turned = present.length !== unopposed.length || present.some((one, i) => one !== unopposed[i]);
  const scope = [scene.scope, view.tab === "whatif" && view.edits.length && "unedited"].filter(Boolean).join(", ");
  return {
    kind,
    title,
    scope: scope && `(${scope})`,
    second: second || "",
    evidence: evidenceSentence(frame),
    turn: turned && !scene.unlike ? withoutNegative(unopposed.map((one) => scene.classes[one.label])) : "",
  };
}
