// A frame with its markers. Both change in one step, so a marker is never on another frame.

import { getFrame } from "../api.js";
import { fill, h } from "../dom.js";
import { percent } from "../words.js";

/** Pixel centres are whole numbers. */
const position = (frame, { x, y }) => ({ "--x": (x + 0.5) / frame.width, "--y": (y + 0.5) / frame.height });

function marker(frame, spot) {
  const label =
    spot.site && h("span.label", h("bdi", spot.site), spot.confidence != null && h("b", percent(spot.confidence)));
  if (spot.x == null) return h(".scene", label, "in this scene");
  const { "--x": x, "--y": y } = position(frame, spot);
  const sides = `${x > 0.7 ? ".leftward" : ""}${y < 0.15 ? ".downward" : ""}`;
  return h(`.marker${sides}`, { "--x": x, "--y": y, "data-site": spot.site }, label);
}

const arrow = (frame, departure) =>
  h(
    ".arrow",
    { ...position(frame, departure), "--angle": `${departure.angle}deg` },
    h("i"),
    h("span.label", h("bdi", departure.site)),
  );

export class Stage {
  #canvas = h("canvas");
  #overlay = h(".overlay");
  element = h(".stage", this.#canvas, this.#overlay);
  frame = null;

  show(frame, spots = frame.spots) {
    this.#canvas.getContext("bitmaprenderer").transferFromImageBitmap(frame.bitmap);
    this.element.style.setProperty("--aspect", (frame.width * frame.aspect) / frame.height);
    this.element.dataset.frame = frame.number;
    this.frame = frame;
    this.mark(spots, frame.departures);
  }

  mark(spots, departures = []) {
    const drawn = spots.map((spot) => marker(this.frame, spot));
    const scenes = drawn.filter((each) => each.matches(".scene"));
    const points = drawn.filter((each) => !scenes.includes(each));
    fill(
      this.#overlay,
      points,
      scenes.length > 0 && h(".scenes", scenes),
      departures.map((each) => arrow(this.frame, each)),
    );
  }

  /** Where a pointer is, as shares of the picture's width and height. */
  shareAt(event) {
    const box = this.element.getBoundingClientRect();
    return { x: (event.clientX - box.left) / box.width, y: (event.clientY - box.top) / box.height };
  }

  pixelAt(share) {
    const scaled = (value, size) => Math.round(10 * Math.max(0, Math.min(size - 1, value * size - 0.5))) / 10;
    return { x: scaled(share.x, this.frame.width), y: scaled(share.y, this.frame.height) };
  }
}

/** A small picture, which is fetched when it scrolls into view. */
export function picture(path, description) {
  const stage = new Stage();
  Object.assign(stage.element, { role: "img", ariaLabel: description });
  const observer = new IntersectionObserver(async (entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    observer.disconnect();
    stage.show(await getFrame(path));
  });
  observer.observe(stage.element);
  return stage.element;
}

export const figure = (path, caption) => h("figure", picture(path, caption), h("figcaption", caption));
