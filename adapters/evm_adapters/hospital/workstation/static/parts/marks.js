// An examination's marks. Every change is saved at once, and can be undone, also after a visit to another screen.

import { get, put } from "../api.js";

const UNDO_STEPS = 100;
const histories = new Map();

const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

export class Marks {
  #history;
  #turns = Promise.resolve();
  /** The last change was not saved. */
  refused = false;

  /** `onChanged` is given the reason if a change was refused. */
  constructor(examination, saved, onChanged) {
    this.path = `examinations/${examination}/marks`;
    this.onChanged = onChanged;
    if (!histories.has(examination)) histories.set(examination, {});
    this.#history = histories.get(examination);
    this.#take(saved);
  }

  get state() {
    return this.#history.state;
  }

  get all() {
    return this.state.marks;
  }

  get sites() {
    return [...new Set(this.all.map((mark) => mark.site))];
  }

  /** Marks a site in a frame, or moves it there. With no site, it marks a new one. */
  place(site, frame, point) {
    return this.#change(({ marks, empty_frames }) => {
      const name = site || this.saved.next_name;
      const old = marks.find((mark) => mark.site === name && mark.frame === frame);
      return {
        marks: old
          ? marks.map((mark) => (mark === old ? { ...old, ...point } : mark))
          : [...marks, { site: name, frame, ...point }],
        empty_frames: empty_frames.filter((each) => each !== frame),
      };
    });
  }

  rename(uid, name) {
    return this.#change((state) => ({
      ...state,
      marks: state.marks.map((mark) => (mark.tracking_uid === uid ? { ...mark, site: name } : mark)),
    }));
  }

  /** Without a frame, all of the site's marks here go. */
  remove(uid, frame) {
    const stays = (mark) => mark.tracking_uid !== uid || (frame && mark.frame !== frame);
    return this.#change((state) => ({ ...state, marks: state.marks.filter(stays) }));
  }

  toggleEmpty(frame) {
    return this.#change(({ marks, empty_frames }) => {
      const others = empty_frames.filter((each) => each !== frame);
      return { marks, empty_frames: others.length < empty_frames.length ? others : [...others, frame] };
    });
  }

  undo() {
    return this.#restore("done", "undone");
  }

  redo() {
    return this.#restore("undone", "done");
  }

  /** Catches up with what the server has. */
  refresh() {
    return this.#inTurn(async () => {
      const saved = await get(this.path);
      if (same(saved, this.saved)) return;
      this.#take(saved);
      this.onChanged();
    });
  }

  /** Undoing past someone else's change would wipe that out, so the history ends there. */
  #take(saved) {
    this.saved = saved;
    if (!same(saved.labels, this.state)) Object.assign(this.#history, { state: saved.labels, done: [], undone: [] });
  }

  #change(edit) {
    return this.#save(async () => {
      const [before, after] = [this.state, edit(this.state)];
      if (same(before, after)) return;
      await this.#put(after);
      Object.assign(this.#history, { done: [...this.#history.done, before].slice(-UNDO_STEPS), undone: [] });
    });
  }

  #restore(from, to) {
    return this.#save(async () => {
      const [before, after] = [this.state, this.#history[from].at(-1)];
      if (!after) return;
      await this.#put(after);
      this.#history[from].pop();
      this.#history[to].push(before);
    });
  }

  /** The server refuses the change if someone else has changed `before` meanwhile. */
  async #put(after) {
    this.#history.state = await put(this.path, { before: this.state, after });
  }

  #save(step) {
    return this.#inTurn(async () => {
      let refusal = null;
      await step().catch((error) => (refusal = error));
      this.refused = Boolean(refusal);
      await get(this.path).then(
        (saved) => this.#take(saved),
        () => {},
      );
      this.onChanged(refusal);
    });
  }

  #inTurn(step) {
    const turn = this.#turns.then(step);
    this.#turns = turn.catch(() => {});
    return turn;
  }
}
