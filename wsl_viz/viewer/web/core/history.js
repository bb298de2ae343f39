// The corrections that one tab asks for, with Undo and Redo. An edit is `{ remove, add }`: two lists of corrections.
// Only edits go to Python, so a tab never overwrites what another has stored.

export function sameCorrection(one, other) {
  return JSON.stringify(one) === JSON.stringify(other);
}

export class EditHistory {
  /** `known` are the corrections that Python holds, and `pending` the edits that it has not acknowledged. */
  constructor(known, { pending = [], past = [], future = [] } = {}) {
    this.known = known;
    this.pending = pending;
    this.past = past;
    this.future = future;
  }

  get corrections() {
    const without = (list, some) => list.filter((one) => !some.some((other) => sameCorrection(one, other)));
    const edited = (list, { remove, add }) => [...without(list, remove), ...without(add, list)];
    return this.pending.reduce(edited, this.known);
  }

  edit(remove, add) {
    this.past.push({ remove, add });
    this.pending.push({ remove, add });
    this.future = [];
  }

  /** In a new tab there are no edits to reverse, so it takes back the stored corrections, last first. */
  undo() {
    const { remove, add } = this.past.pop() ?? { remove: [], add: this.corrections.slice(-1) };
    this.future.push({ remove, add });
    this.pending.push({ remove: add, add: remove });
  }

  redo() {
    const edit = this.future.pop();
    this.past.push(edit);
    this.pending.push(edit);
  }
}
