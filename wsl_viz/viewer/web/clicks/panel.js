// The controls beside the photo that is being clicked: the classes, the tool, the next question, and saving.

import { chooser, el, keepChildren, pushButton, setPressed, setText, show } from "../core/dom.js";
import { putAt } from "../widgets/cursor.js";

function textField(title, attributes) {
  // Streamlit has single-key shortcuts.
  const input = el("input", { type: "text", onkeydown: (event) => event.stopPropagation(), ...attributes });
  return Object.assign(el("label.field", {}, title, input), { input });
}

function draftTitle(draft) {
  return draft.name.trim() ? `“${draft.name.trim()}”` : "the class";
}

export class ClickPanel {
  constructor(owner, { limits }) {
    this.owner = owner;
    this.name = textField("Name of the class", {
      maxlength: limits.name,
      placeholder: "such as “dog”",
      oninput: () => owner.changeDraft({ name: this.name.input.value }),
    });
    this.tool = chooser("A click says", { true: "+ This is it", false: "− This is not" }, (shows) =>
      owner.useTool(shows === "true"),
    );
    this.undo = pushButton("Undo", () => owner.undo());
    this.remove = pushButton("Start over", () => owner.removeDraft());
    this.chips = el(".chooser", { role: "group", "aria-label": "Classes" });
    this.another = pushButton("Another class", () => {
      owner.addDraft();
      this.name.input.focus();
    });
    this.hint = el("p.note", { "data-testid": "click-hint" });

    this.closeUp = el("img", { alt: "The spot to label" });
    this.ring = el("span.ring");
    this.asking = el("b");
    this.source = el("span.note");
    const visit = { type: "button", title: "Open this photo", onclick: () => owner.openPhoto(this.asked.photo) };
    // A second press, before the next question has come, is no second answer.
    const reply = (shows) => () => this.current && owner.addClick(this.asked.photo, this.asked.point, shows);
    const answers = el(".pair", {}, pushButton("Yes", reply(true)), pushButton("No", reply(false)));
    this.question = el(
      ".question",
      { "data-testid": "suggestion" },
      el("button.close-up", visit, this.closeUp, this.ring),
      el("", {}, el("span.note", {}, "This would help most"), this.asking, this.source, answers),
    );

    this.notice = el("p.warning", { role: "alert" });
    this.modelName = textField("Name of the model", { maxlength: 100 });
    this.save = el("button.save.leading", { type: "submit" }, "Save as a model");
    const onsubmit = (event) => {
      event.preventDefault();
      owner.send({ save_as: this.modelName.input.value });
    };
    this.saving = el("form", { onsubmit }, this.modelName, this.save);
    this.unsaved = el("p.note", {}, "In a classroom, your classes live in this tab and cannot be saved.");
    this.node = el(
      ".click-panel",
      {},
      this.chips,
      this.name,
      this.tool,
      el(".pair", {}, this.undo, this.remove, this.another),
      this.hint,
      this.question,
      el(".closing", {}, this.notice, this.saving, this.unsaved),
    );
  }

  draw({ board, draft, data, shows, current, gallery }) {
    const { owner } = this;
    keepChildren(this.chips, board.drafts.length, (chosen) => pushButton("", () => owner.change({ chosen }))).forEach(
      (chip, i) => {
        setText(chip, board.drafts[i].name.trim() || `class ${i + 1}`);
        setPressed(chip, i === board.chosen);
      },
    );
    show(this.chips, board.drafts.length > 1);
    if (this.name.input.value !== draft.name) this.name.input.value = draft.name;
    this.tool.press(String(shows));
    this.undo.disabled = !draft.clicks.length;
    this.remove.disabled = board.drafts.length === 1 && !draft.clicks.length;
    setText(this.remove, board.drafts.length > 1 ? "Remove" : "Start over");
    this.another.disabled = board.drafts.length >= data.limits.classes || !draft.clicks.length;
    setText(this.hint, advice(draft, data));
    this.drawQuestion(draft, owner.answer.suggestion, current, gallery);

    const clicked = board.drafts.filter((one) => one.clicks.length);
    this.modelName.input.placeholder = clicked
      .map((one) => one.name.trim())
      .filter(Boolean)
      .join(" and ");
    this.save.disabled = !clicked.length;
    setText(this.notice, data.notice);
    show(this.notice, data.notice);
    show(this.saving, !data.visitor);
    show(this.unsaved, data.visitor);
  }

  drawQuestion(draft, asked, current, gallery) {
    this.asked = asked;
    show(this.question, asked);
    if (!asked) return;
    if (this.closeUp.src !== asked.picture) this.closeUp.src = asked.picture;
    putAt(this.ring, asked.within);
    setText(this.asking, `Is this ${draftTitle(draft)}?`);
    setText(this.source, `in ${gallery.find((card) => card.id === asked.photo)?.name}`);
    this.current = current;
  }
}

function advice(draft, { waiting, limits }) {
  const title = draftTitle(draft);
  if (waiting) return `Looking at the photos: ${waiting} to go. You can click already.`;
  if (draft.clicks.length >= limits.clicks) return `A class holds ${limits.clicks} clicks: undo one to add another.`;
  if (!draft.clicks.some((click) => click.shows)) return `Choose “This is it”, and click on ${title} in the photo.`;
  return `Click where the orange misses ${title}. Where it is wrong, right-click or use “This is not”.`;
}
