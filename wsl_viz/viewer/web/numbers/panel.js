// The viewer's two columns for a model of numbers: the value with its interval and its sum, and the map with its points.

import { checkbox, DOT, el, keepChildren, pushButton, setPressed, setText, show, whenChanged } from "../core/dom.js";
import { boxPath } from "../core/grid.js";
import { countOf } from "../core/pooling.js";
import { SLIDERS, Slider } from "../widgets/sliders.js";
import { ZoomPicture } from "../widgets/zoom.js";
import { densityPoints } from "./points.js";

const SMALLEST_BOX = 0.01; // of the picture: a shorter drag is a click

function decimals(value, digits) {
  const options = { minimumFractionDigits: digits, maximumFractionDigits: digits };
  return (Number(value.toFixed(digits)) + 0)
    .toLocaleString("en", options)
    .replace(/^-(?=[0.]*$)/, "")
    .replace("-", "−");
}

/** One target's value, low and high as text. */
export function estimateTexts(/** @type {NumbersPayload} */ numbers, label) {
  const { digits, unit } = numbers.targets[label];
  const [value, low, high] = [numbers.value, numbers.low, numbers.high].map((all) => decimals(all[label], digits));
  return { value: value + (unit && unit !== "%" ? " " : "") + unit, low, high };
}

/** What one target's map gives: its regions less the baseline, and how far the pooled ones lower the score. */
function readTarget(/** @type {Scene} */ scene, label) {
  const { numbers, own, count } = scene;
  const map = scene.maps[label];
  const gain = 1 + (countOf(own.k_minus, count) ? own.alpha : 0);
  const values = map.values.map((value) => value && value - numbers.targets[label].baseline / gain);
  const isCount = numbers.kind === "count";
  const [plus, minus] = [own.k_plus, own.k_minus].map((k) => countOf(k, numbers.regions));
  const ordered = values.filter((value) => value || numbers.regions === count).sort();
  const below = (some) => -some.reduce((sum, value) => sum + Math.min(0, value), 0);
  const lowers =
    below(ordered.slice(-plus)) / (isCount ? 1 : plus) + (own.alpha * below(ordered.slice(0, minus))) / (minus || 1);
  const points = isCount ? densityPoints(map.values, scene.grid.rows, scene.grid.columns, numbers.value[label]) : [];
  const limit = Math.max(-ordered[0], ordered.at(-1)) || 1;
  return { values, lowers, points, limit, pooled: plus < numbers.regions ? map.order.slice(0, plus) : [] };
}

export class NumberPanel {
  constructor(change) {
    this.title = el("span", { "data-testid": "answer" });
    this.interval = el("p.second", { "data-testid": "interval" });
    this.why = el("p.why");
    this.targets = el(".chooser.targets", { role: "group", "aria-label": "Targets" });
    this.choose = (label) => change({ label });
    const term = (note, attributes = {}) => {
      const value = el("b", attributes);
      return { value, node: el("span.term", {}, value, el("small", {}, note)) };
    };
    this.terms = {
      score: term("score", { "data-testid": "class-score" }),
      median: term("median label"),
      raises: term("raises it"),
      lowers: term("lowers it"),
    };
    const { score, median, raises, lowers } = this.terms;
    this.plus = el("span", {}, "+");
    const terms = el("span.terms", {}, score.node, "=", median.node, this.plus, raises.node, "−", lowers.node);
    this.opacity = new Slider(SLIDERS.opacity, change);
    this.pointsSwitch = checkbox("Points", (objects) => change({ objects }));
    this.side = el(
      ".side.numbers",
      {},
      el(
        ".headline",
        { "data-testid": "headline" },
        el("h2", { "aria-live": "polite" }, this.title),
        this.interval,
        this.why,
      ),
      this.targets,
      el(".controls", {}, el(".equation.with-offset", { "data-testid": "equation" }, terms), this.opacity.node),
    );

    this.picture = new ZoomPicture(192, (window, settled) => change({ window }, settled)).hoverable();
    this.picture.node.dataset.testid = "stage";
    this.ramp = el("span.ramp");
    this.outlined = el("span", {}, el("i.key.plus"), el("span", {}, "the regions that count"));
    const legend = el(
      ".legend",
      { "data-testid": "legend" },
      el("span.scale", {}, el("span", {}, "lowers"), this.ramp, el("span", {}, "raises")),
      this.outlined,
    );
    this.inside = el("span", { "data-testid": "box-count", "aria-live": "polite" });
    this.tiles = checkbox("Read in tiles", (tile) => change({ tile }));
    this.size = el("p.note.warning", { "data-testid": "size-note" });
    this.credit = el("span.credit");
    this.picture.frame.append(this.credit);
    this.centre = el(
      ".centre.numbers",
      {},
      el(".bar", {}, el(".tools", {}, this.pointsSwitch, this.tiles), legend),
      el(".main", {}, this.picture.node),
      el(".under", {}, this.inside, this.size),
    );
    this.targetChanged = whenChanged();
    this.listen();
  }

  /** A drag draws a box. Once zoomed in it pans, unless Shift is held. */
  listen() {
    const { node, frame } = this.picture;
    let from = null;
    const begin = (event) => {
      const { scene, view } = this.frame;
      if (scene.numbers.kind !== "count" || !frame.contains(event.target) || (view.window && !event.shiftKey)) return;
      event.stopPropagation();
      frame.setPointerCapture(event.pointerId);
      from = this.picture.place(event);
      this.box = null;
      this.drawBox();
    };
    node.addEventListener("pointerdown", begin, { capture: true });
    node.addEventListener("pointermove", (event) => {
      if (!from) return;
      const to = this.picture.place(event);
      const box = [Math.min, Math.max].flatMap((end) => from.map((share, axis) => end(share, to[axis])));
      this.box = (box[2] - box[0] + box[3] - box[1]) * this.picture.zoom > SMALLEST_BOX ? box : null;
      this.drawBox();
    });
    node.addEventListener("lostpointercapture", () => {
      from = null;
    });
  }

  draw(/** @type {Frame} */ frame) {
    const { scene, view, data, live } = frame;
    const { numbers } = scene;
    const { picture } = this;
    if (scene !== this.frame?.scene) this.box = null;
    this.frame = frame;
    this.targetChanged([scene, view.label], () => {
      this.target = readTarget(scene, view.label);
      this.dots = this.target.points
        .map((point) => `M${point.map((share) => share.toFixed(5)).join(" ")}${DOT}`)
        .join("");
      this.outline = this.target.pooled.length ? scene.grid.outline(this.target.pooled) : "";
    });
    const { values, limit } = this.target;
    this.drawWords(scene, view.label);
    this.drawEquation(numbers, view.label);
    this.opacity.draw(scene, view);
    picture.setScene(scene, `${scene.name}, with what raises and lowers ${scene.classes[view.label]}`);
    picture.look(view.window);
    picture.sharpen(data.closeUp);
    picture.heat(values, limit);
    picture.mark({ points: view.objects ? this.dots : "", plus: this.outline ?? "" });
    picture.readout = (region) => `${values[region] < 0 ? "−" : "+"}${Math.abs(values[region]).toPrecision(2)}`;
    this.ramp.style.background ||= `linear-gradient(to right, ${scene.colours.diverging.join()})`;
    this.centre.dataset.kind = numbers.kind;
    this.centre.classList.toggle("crowded", this.target.points.length > 400 * picture.zoom ** 2);
    show(this.outlined, this.outline);
    show(this.pointsSwitch, numbers.kind === "count");
    this.pointsSwitch.input.checked = view.objects;
    show(this.tiles, live && data.canTile);
    this.tiles.input.checked = view.tile ?? scene.tiled;
    setText(this.size, scene.sizeWarning);
    show(this.size, scene.sizeWarning);
    setText(this.credit, data.credit ?? "");
    show(this.credit, data.credit);
    this.drawBox();
  }

  drawWords(/** @type {Scene} */ { numbers, classes, outOfDistribution }, label) {
    const { value, low, high } = estimateTexts(numbers, label);
    const said = `${classes[label]}: ${value}`;
    setText(this.title, outOfDistribution ? "Unlike anything it learned" : said);
    setText(
      this.interval,
      outOfDistribution ? `Do not trust its estimate, ${said}` : `90% interval: ${low} to ${high}`,
    );
    const regions = this.target.pooled.length ? `its ${this.target.pooled.length} highest regions` : "all its regions";
    const marked = this.target.points.length
      ? "A point marks each object that was counted."
      : "It is below one half, so nothing was counted.";
    const how = {
      count: `The score is the sum of the map over all regions. ${marked}`,
      amount: `The score is the mean of ${regions}, and the amount is the nearest that is possible.`,
      grade: `The score is the mean of ${regions}, and the grade is the nearest to it.`,
    };
    const scope = outOfDistribution ? "" : " The interval holds for images like those that it learned from.";
    setText(this.why, how[numbers.kind] + scope);
    show(this.targets, classes.length > 1);
    const button = (i) => pushButton("", () => this.choose(i));
    keepChildren(this.targets, classes.length, button).forEach((node, i) => {
      setText(node, `${classes[i]}: ${estimateTexts(numbers, i).value}`);
      setPressed(node, i === label);
    });
  }

  /** As in evidence/numbers.py, what raises the score takes up the rounding. */
  drawEquation(/** @type {NumbersPayload} */ numbers, label) {
    const digits = numbers.targets[label].digits + 1;
    const parts = [numbers.scores[label], numbers.targets[label].baseline, this.target.lowers];
    const [score, median, lowers] = parts.map((value) => Number(value.toFixed(digits)));
    for (const [name, value] of Object.entries({ median, lowers, raises: score - median + lowers })) {
      setText(this.terms[name].value, decimals(value, digits));
    }
    setText(this.terms.score.value, score.toFixed(digits));
    for (const node of [this.terms.median.node, this.plus]) show(node, numbers.kind !== "count");
  }

  drawBox() {
    const { view } = this.frame;
    const { points } = this.target;
    const box = this.box ?? (view.window && this.picture.shown);
    const count = box && points.filter(([x, y]) => x >= box[0] && x <= box[2] && y >= box[1] && y <= box[3]).length;
    const among = `${decimals(count || 0, 0)} of ${decimals(points.length, 0)}`;
    const zoomed = `${among} in view. Shift and drag to count inside a box.`;
    setText(this.inside, this.box ? `${among} in the box` : box ? zoomed : "Drag a box to count inside it.");
    show(this.inside, points.length > 0);
    this.picture.setPath("chosen", this.box ? boxPath(this.box) : "");
  }
}
