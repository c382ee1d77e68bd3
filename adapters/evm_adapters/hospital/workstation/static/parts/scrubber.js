// Moves through an examination frame by frame. Its readout tells of the frame that is on show.

import { getFrame } from "../api.js";
import { fill, h } from "../dom.js";
import { clock } from "../words.js";
import { newestOnly } from "./newest.js";

const STEPS = { ArrowLeft: -1, ArrowRight: 1, PageUp: -100, PageDown: 100 };

export function scrubber(id, frames, show) {
  const limits = { min: 1, max: frames, value: 1 };
  const slider = h("input", {
    type: "range",
    ...limits,
    "aria-label": "Position",
    oninput: () => go(slider.valueAsNumber),
  });
  const number = h("input", {
    type: "number",
    ...limits,
    "aria-label": "Frame",
    onchange: () => go(number.valueAsNumber || 1),
  });
  number.addEventListener("keyup", (event) => event.key === "Enter" && number.blur());
  const [ticks, time] = [h(".ticks"), h("span.time")];
  let marked = [];

  const load = newestOnly(async (wanted) => {
    const frame = await getFrame(`examinations/${id}/frames/${wanted}`);
    show(frame);
    number.value = frame.number;
    time.textContent = clock(frame.time);
  });
  function go(frame) {
    slider.value = Math.round(frame);
    return load(slider.valueAsNumber);
  }
  const step = (key, event) => go(slider.valueAsNumber + STEPS[key] * (event.shiftKey ? 10 : 1));
  function jump(key) {
    const here = slider.valueAsNumber;
    go((key === "N" ? marked.find((frame) => frame > here) : marked.findLast((frame) => frame < here)) ?? here);
  }
  return {
    go,
    element: h(
      ".scrubber",
      time,
      h(".track", ticks, slider),
      h("label", "Frame", number, `of ${frames.toLocaleString("en")}`),
    ),
    bindings: [
      [["ArrowLeft", "ArrowRight"], "Frame (Shift: 10)", step],
      [["PageUp", "PageDown"], "100", step],
      [["P", "N"], "Previous, next mark", jump],
    ],
    showMarked(numbers) {
      marked = numbers.toSorted((a, b) => a - b);
      fill(
        ticks,
        marked.map((frame) => h("i", { "--x": (frame - 1) / Math.max(1, frames - 1) })),
      );
    },
  };
}
