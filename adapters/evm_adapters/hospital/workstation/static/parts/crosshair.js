// Where the next mark goes. It follows the pointer, and W, A, S and D move it without one.

import { h } from "../dom.js";

const STEPS = { W: [0, -1], A: [-1, 0], S: [0, 1], D: [1, 0] };
const [STEP, FINE_STEP] = [0.02, 0.002];

export class Crosshair {
  #element = h(".crosshair");
  #share = { x: 0.5, y: 0.5 };
  binding = [Object.keys(STEPS), "Aim", (key, event) => this.#nudge(STEPS[key], event.shiftKey ? FINE_STEP : STEP)];

  constructor(stage) {
    this.stage = stage;
    stage.element.append(this.#element);
    stage.element.addEventListener("pointermove", (event) => this.#aim(stage.shareAt(event)));
    this.rest(this.#share);
  }

  get pixel() {
    return this.stage.pixelAt(this.#share);
  }

  /** Its place until someone moves it. */
  rest(share) {
    if (!this.#element.matches(".aimed")) this.#put(share);
  }

  #put(share) {
    this.#share = share;
    this.#element.style.setProperty("--x", share.x);
    this.#element.style.setProperty("--y", share.y);
  }

  #aim({ x, y }) {
    this.#element.classList.add("aimed");
    this.#put({ x: Math.max(0, Math.min(1, x)), y: Math.max(0, Math.min(1, y)) });
  }

  #nudge([across, down], step) {
    this.#aim({ x: this.#share.x + across * step, y: this.#share.y + down * step });
  }
}
