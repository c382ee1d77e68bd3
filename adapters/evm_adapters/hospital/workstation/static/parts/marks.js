// An examination's marks. Every change is saved at once, and can be undone.

import { put } from "../api.js";

export class Marks {
  #undone = [];
  #done = [];
  #saving = Promise.resolve();

  constructor(examination, labels, onChanged) {
    this.path = `examinations/${examination}/marks`;
    this.state = labels;
    this.onChanged = onChanged;
  }

  get all() {
    return this.state.marks;
  }

  get sites() {
    return [...new Set(this.all.map((mark) => mark.site))];
  }

  /** Marks a site in a frame, or moves it there. With no site, it marks a new one. */
  place(site, frame, point, namesInUse) {
    return this.#change(({ marks, empty_frames }) => {
      const name = site || unusedName([...this.sites, ...namesInUse]);
      const old = marks.find((mark) => mark.site === name && mark.frame === frame);
      return {
        marks: old
          ? marks.map((mark) => (mark === old ? { ...old, ...point } : mark))
          : [...marks, { site: name, frame, ...point }],
        empty_frames: empty_frames.filter((each) => each !== frame),
      };
    });
  }

  rename(site, name) {
    return this.#change((state) => ({
      ...state,
      marks: state.marks.map((mark) => (mark.site === site ? { ...mark, site: name } : mark)),
    }));
  }

  /** Without a frame, the whole site goes. */
  remove(site, frame) {
    const stays = (mark) => mark.site !== site || (frame && mark.frame !== frame);
    return this.#change((state) => ({ ...state, marks: state.marks.filter(stays) }));
  }

  toggleEmpty(frame) {
    return this.#change(({ marks, empty_frames }) => {
      const others = empty_frames.filter((each) => each !== frame);
      return { marks, empty_frames: others.length < empty_frames.length ? others : [...others, frame] };
    });
  }

  undo() {
    return this.#restore(this.#done, this.#undone);
  }

  redo() {
    return this.#restore(this.#undone, this.#done);
  }

  #change(edit) {
    return this.#inTurn(async () => {
      this.#done.push(await this.#save(edit(this.state)));
      this.#undone.length = 0;
    });
  }

  #restore(from, to) {
    return this.#inTurn(async () => {
      if (!from.length) return;
      to.push(await this.#save(from.at(-1)));
      from.pop();
    });
  }

  /** The server refuses the change if someone else has changed `before` meanwhile. */
  async #save(after) {
    const before = this.state;
    this.state = await put(this.path, { before, after });
    return before;
  }

  #inTurn(step) {
    const turn = this.#saving.then(step).finally(this.onChanged);
    this.#saving = turn.catch(() => {});
    return turn;
  }
}

function unusedName(names) {
  let number = 1;
  while (names.includes(`Site ${number}`)) number++;
  return `Site ${number}`;
}
