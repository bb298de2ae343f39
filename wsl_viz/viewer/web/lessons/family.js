// Lesson 7: the thesis's four models as four settings of one equation.

import { chooser, el, setText, signed } from "../core/dom.js";
import { Equation } from "../widgets/equation.js";
import { TRENDS, exploreLink, figureRow, BestClassLesson, trend } from "./parts.js";
import { Figure } from "../widgets/picture.js";

const FAMILY = [
  {
    name: "SyMIL",
    preset: "mantra",
    adds: "A support vector machine (SVM) for two classes. h− is the best region of the other class.",
  },
  { name: "MANTRA", preset: "mantra", adds: "An SVM for many classes or a ranking, where h− is evidence against." },
  { name: "WELDON", preset: "weldon", adds: "A network trained end to end, where h+ and h− each average k regions." },
  { name: "WILDCAT", preset: "wildcat", adds: "Gives h− its own weight α, and each class M maps." },
];

export class FamilyLesson extends BestClassLesson {
  constructor({ scenes, presets }, change) {
    super(scenes[0]);
    this.poolings = FAMILY.map(({ preset }) => presets[preset]);
    this.start = { model: 0, tried: [0] };
    this.solution = { model: FAMILY.length - 1, tried: [...FAMILY.keys()] };
    const choose = (value) => change({ model: Number(value), tried: [...new Set([...this.tried, Number(value)])] });
    this.controls = [chooser("Model", { ...FAMILY.map(({ name }) => name) }, choose)];
    this.subplot = new Figure().hoverable();
    this.equation = new Equation();
    this.adds = el("p.adds");
    this.rows = FAMILY.map(({ name }, i) => {
      const { k_plus, k_minus, alpha } = this.poolings[i];
      const cells = [k_plus, k_minus, alpha, ""].map((value) => el("td", {}, String(value)));
      return el("tr", {}, el("th", { scope: "row" }, name), ...cells);
    });
    const head = el("tr", {}, ...["Model", "k+", "k−", "α", "score"].map((text) => el("th", { scope: "col" }, text)));
    const table = el("table.family", { "data-testid": "family" }, head, ...this.rows);
    const side = el(".aside", {}, table, this.adds);
    this.stage = el(
      ".loose",
      {},
      this.equation.node,
      el(".beside.even", {}, figureRow(this.scene, [this.subplot]), side),
    );
  }

  reached({ tried }) {
    return tried.length === FAMILY.length;
  }

  draw({ model, tried }) {
    const { scene, map, name, poolings } = this;
    const pooling = poolings[model];
    const scores = poolings.map((one) => map.pool(one).score);
    this.tried = tried;
    this.controls[0].press(String(model));
    this.subplot.describe(scene, `As ${FAMILY[model].name} pools it`, `for ${name}`);
    this.subplot.evidence(map, pooling, this.limit);
    this.equation.draw(scene, this.found.label, map.pool(pooling), pooling, map.regions(pooling));
    setText(this.adds, FAMILY[model].adds);
    this.rows.forEach((row, i) => {
      row.classList.toggle("now", i === model);
      setText(row.lastChild, tried.includes(i) ? signed(scores[i]) : "?");
    });
    const [, mantra, weldon, wildcat] = scores;
    const { low } = map.pool(poolings[2]);
    const [before, after] = poolings.slice(2).map((one) => one.alpha);
    const change = trend(weldon, wildcat);
    const effect =
      change === 1
        ? `leaves the score at ${signed(weldon)}`
        : `takes the score from ${signed(weldon)} to ${signed(wildcat)}`;
    return {
      title: "One equation, four models",
      idea: `Score = mean of the k+ best regions + α × mean of the k− worst. Here each model's setting pools the same map.${this.caveat}`,
      question: `WILDCAT pools as WELDON does, with α lowered from ${before} to ${after}. What happens to the score?`,
      choices: TRENDS,
      correct: [change],
      hint: "Try all four.",
      answer: `h− is ${signed(low)}, so giving it less weight ${effect}. SyMIL and MANTRA both give ${signed(mantra)}: they pool alike and differ in what they learn.`,
      links: [{ title: "Train the SVMs in Bags", page: "Bags" }, exploreLink(scene, name, pooling)],
    };
  }
}
