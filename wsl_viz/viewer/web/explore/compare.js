// "Why this and not that?": two classes or two settings on one scale, or two models by their probabilities.

import { chooser, el, percent, pushButton, setText, show, signed, whenChanged } from "../core/dom.js";
import { printed, sum } from "../widgets/equation.js";
import { Figure } from "../widgets/picture.js";
import { Scene } from "../core/scene.js";

/** Why one of two pooled scores beats the other. Each side has a `title`, `top`, `against`, `offset` and `score`. */
export function scoreComparison(a, b) {
  const [winner, loser] = (a.score >= b.score ? [a, b] : [b, a]).map((side) => ({ ...side, ...printed(side) }));
  const best = winner.top - loser.top;
  const worst = winner.against - loser.against;
  const lead = signed(winner.score - loser.score);
  if (Number(lead) === 0) return `${a.title} and ${b.title} are level.`;
  if (winner.offset !== loser.offset) {
    return `${winner.title} leads ${loser.title} by ${lead}. Of that, ${signed(best)} comes from its best regions, ${signed(worst)} from negative evidence and ${signed(winner.offset - loser.offset)} from the last term.`;
  }
  if (best < 0) {
    return `${loser.title} has the stronger best regions, by ${signed(-best)}, but loses ${signed(worst)} to negative evidence, so ${winner.title} leads by ${lead}.`;
  }
  if (worst < 0) {
    return `${winner.title} gives up ${signed(-worst)} to negative evidence, but its best regions are ${signed(best)} stronger, so it leads ${loser.title} by ${lead}.`;
  }
  return `${winner.title} leads ${loser.title} by ${lead}. Of that, ${signed(best)} comes from its best regions and ${signed(worst)} from negative evidence.`;
}

function probabilityOf(side) {
  const { scene, map, label, pooling } = side;
  return scene.rank(pooling, scene.maps.with(label, map)).byLabel[label].probability;
}

function modelComparison(sides) {
  const [a, b] = sides.map(({ scene, label, chance }) => `${scene.model} gives “${scene.classes[label]}” ${chance}`);
  return `${a}, and ${b}. Two models' raw scores cannot be compared, so each map is scaled to run from −1 to 1.`;
}

function modelTitle(/** @type {Scene} */ scene, className = "") {
  const notes = [className, scene.scope, scene.tiled && "in tiles", scene.sizeWarning && "shrunk"].filter(Boolean);
  return notes.length ? `${scene.model} (${notes.join(", ")})` : scene.model;
}

export class Compare {
  constructor(change) {
    this.subplots = [new Figure().hoverable(), new Figure().hoverable(), new Figure()];
    this.sentence = el("p.sentence", { "data-testid": "verdict" });
    this.kind = chooser("Compare", { class: "Classes", setting: "Settings", model: "Models" }, (compare) =>
      change({ compare }),
    );
    this.classes = el("select", {
      "aria-label": "The other class",
      onchange: () => change({ versus: Number(this.classes.value) }),
    });
    this.models = el("select", {
      "aria-label": "The other model",
      onchange: () => change({ rival: this.models.value }),
    });
    const pin = () => {
      const { k_plus, k_minus, alpha, beta } = this.view;
      change({ pinned: { k_plus, k_minus, alpha, beta } });
    };
    this.pin = pushButton("Pin this setting", pin);
    this.tools = el(".tools", {}, this.kind, this.classes, this.pin, this.models);
    this.node = el(
      ".side-by-side",
      {},
      el(".subplots", {}, ...this.subplots.map((subplot) => subplot.figure)),
      this.sentence,
    );
    this.sidesChanged = whenChanged();
    this.sceneChanged = whenChanged();
    this.rivalsChanged = whenChanged();
    this.rivalChanged = whenChanged();
  }

  draw(/** @type {Frame} */ { scene, view, map, result, data }) {
    this.view = view;
    this.sceneChanged([scene], () => {
      const sorted = [...scene.classes.entries()].sort((a, b) => a[1].localeCompare(b[1]));
      show(this.kind.firstChild, scene.classes.length > 1);
      this.classes.replaceChildren(...sorted.map(([value, name]) => el("option", { value }, name)));
    });
    this.rivals = data.rivals ?? [];
    this.rivalsChanged(this.rivals, () => {
      this.models.replaceChildren(...this.rivals.map((name) => el("option", { value: name }, name)));
      show(this.kind.lastChild, this.rivals.length);
    });
    this.rivalChanged([data.rival?.id], () => {
      this.rival = data.rival && new Scene(data.rival);
    });
    this.kind.press(view.compare);
    for (const [kind, node] of Object.entries({ class: this.classes, setting: this.pin, model: this.models })) {
      show(node, view.compare === kind);
    }
    const own = { class: scene.classes[view.label], setting: "This setting", model: modelTitle(scene) }[view.compare];
    const sides = [{ title: own, scene, map, label: view.label, pooling: view }, this.other(scene, view, map, result)];
    this.node.classList.toggle("waiting", !sides[1]);
    if (!sides[1]) {
      setText(this.sentence, data.errorText ?? "Running the other model…");
      return scene.limit;
    }
    const byModel = view.compare === "model";
    const limit = byModel ? 1 : scene.limit;
    sides.forEach((side, i) => {
      Object.assign(side, side.map.pool(side.pooling), { unit: byModel ? side.scene.limit : 1 });
      if (byModel) side.chance = percent(probabilityOf(side));
      this.subplots[i].describe(side.scene, side.title, byModel ? side.chance : sum(side));
      this.subplots[i].evidence(side.map, side.pooling, side.scene.limit);
    });
    // Two settings share one map, so there the difference is in what each region adds to the score.
    const bySetting = view.compare === "setting";
    const keys = sides.flatMap((side) => [side.map, bySetting && side.pooling]);
    this.sidesChanged([limit, ...keys], () => this.drawDifference(sides, bySetting, limit));
    setText(this.sentence, byModel ? modelComparison(sides) : scoreComparison(...sides));
    return limit;
  }

  drawDifference(sides, bySetting, limit) {
    const [a, b] = sides.map(({ scene, map, pooling }) =>
      scene.grid.upsample(bySetting ? map.contributions(pooling) : map.values, 128, 128),
    );
    let largest = bySetting ? 1e-9 : limit;
    for (let i = 0; i < a.length; i++) {
      a[i] = a[i] / sides[0].unit - b[i] / sides[1].unit;
      largest = Math.max(largest, Math.abs(a[i]));
    }
    const title = bySetting ? "Difference in what counts" : "Difference";
    this.subplots[2].describe(sides[0].scene, title, `left − right, ±${signed(largest)}`);
    this.subplots[2].heat(a, largest, true);
  }

  other(/** @type {Scene} */ scene, view, map, result) {
    if (view.compare === "setting") {
      return {
        title: view.pinned ? "The pinned setting" : "The model's own",
        scene,
        map,
        pooling: view.pinned ?? scene.own,
      };
    }
    if (view.compare === "class") {
      const label = view.versus ?? (result.ranked.find((one) => one.label !== view.label) ?? result.ranked[0]).label;
      this.classes.value = label;
      return { title: scene.classes[label], scene, map: scene.maps[label], pooling: view };
    }
    const { rival } = this;
    if (this.rivals.includes(view.rival)) this.models.value = view.rival;
    if (!rival || (this.rivals.includes(view.rival) && view.rival !== rival.model)) return null;
    this.models.value = rival.model;
    const namesake = rival.classes.indexOf(scene.classes[view.label]);
    const label = namesake >= 0 ? namesake : rival.rank(rival.own).ranked[0].label;
    const title = modelTitle(rival, namesake < 0 ? rival.classes[label] : "");
    return { title, scene: rival, map: rival.maps[label], label, pooling: rival.own };
  }
}
