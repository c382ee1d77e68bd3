// A frame with its markers. Both change in one step, so a marker is never on another frame.

import { getFrame } from "../api.js";
import { dialog, fill, h } from "../dom.js";
import { date, isUnverified, percent, UNCONFIRMED } from "../words.js";
import { placeLabels } from "./labels.js";

/** Pixel centres are whole numbers. */
const position = (frame, { x, y }) => ({ "--x": (x + 0.5) / frame.width, "--y": (y + 0.5) / frame.height });

/** A `brief` label is only the site's number, if it has one. */
function labelOf({ site, number, brief }, ...more) {
  const badge = number && h("span.number", number);
  return brief && badge ? h("span.label.brief", number) : h("span.label", badge, h("bdi", site), more);
}

/** The ring is as wide as the site may be off. It is solid only where the site has been confirmed. */
function marker(frame, spot) {
  if (isUnverified(spot)) return h(".scene.unverified", labelOf(spot), "similar scene, not verified");
  const confidence = spot.confidence != null && h("b", percent(spot.confidence));
  const basis = spot.x != null && UNCONFIRMED[spot.basis];
  const label = spot.site && labelOf(spot, confidence, basis && h("i", basis));
  if (spot.x == null) return h(".scene", label, "in this scene");
  const { "--x": x, "--y": y } = position(frame, spot);
  const size = spot.radius ? { "--across": (2 * spot.radius) / frame.width } : {};
  const kind = `.${spot.basis ?? "pattern"}${spot.radius ? ".measured" : ""}`;
  return h(`.marker${kind}`, { "--x": x, "--y": y, ...size, "data-site": spot.site }, label);
}

const arrow = (frame, departure) =>
  h(
    ".arrow",
    { ...position(frame, departure), "--angle": `${departure.angle}deg`, "data-site": departure.site },
    h("i"),
    labelOf(departure),
  );

export class Stage {
  #canvas = h("canvas");
  #overlay = h(".overlay");
  element = h(".stage", this.#canvas, this.#overlay);
  frame = null;
  #labelPlaces = new Map();

  constructor() {
    new ResizeObserver(() => this.#placeLabels()).observe(this.element);
  }

  show(frame, spots = frame.spots, arrows = []) {
    this.#canvas.getContext("bitmaprenderer").transferFromImageBitmap(frame.bitmap);
    this.element.style.setProperty("--aspect", (frame.width * frame.aspect) / frame.height);
    this.element.dataset.frame = frame.number;
    this.frame = frame;
    this.mark(spots, arrows);
  }

  mark(spots, arrows = []) {
    const drawn = spots.map((spot) => marker(this.frame, spot));
    const scenes = drawn.filter((each) => each.matches(".scene"));
    const points = drawn.filter((each) => !scenes.includes(each));
    fill(
      this.#overlay,
      points,
      scenes.length > 0 && h(".scenes", scenes),
      arrows.map((each) => arrow(this.frame, each)),
    );
    this.#placeLabels();
  }

  #placeLabels() {
    this.#labelPlaces = placeLabels(this.#overlay, this.#labelPlaces);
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

/** A small picture, which is fetched when it scrolls into view. `onShown` is given its facts. */
export function picture(path, description, onShown = () => {}) {
  const stage = new Stage();
  Object.assign(stage.element, { role: "img", ariaLabel: description });
  const observer = new IntersectionObserver(async (entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    observer.disconnect();
    try {
      const frame = await getFrame(path);
      stage.show(frame);
      onShown(frame);
    } catch (error) {
      stage.element.append(h("small.overlay", error.message));
    }
  });
  observer.observe(stage.element);
  return stage.element;
}

/** When an earlier view was taken. */
export const earlierCaption = (frame) =>
  [frame.date && date(frame.date), frame.file ?? `frame ${frame.number}`].filter(Boolean).join(", ");

export function figure(path, caption) {
  const words = h("figcaption", caption);
  const onShown = (frame) => "date" in frame && (words.textContent = `${caption}: ${earlierCaption(frame)}`);
  return h("figure", picture(path, caption, onShown), words);
}

function opensLarge(element, title, figures) {
  function enlarge() {
    const box = dialog(title, h(".enlarged", figures()), ringButton());
    box.classList.add("wide");
    box.addEventListener("keydown", (event) => event.key.toUpperCase() === "H" && toggleRings());
  }
  Object.assign(element, { tabIndex: 0, title: "Enlarge", onclick: enlarge });
  element.addEventListener("keydown", (event) => event.key === "Enter" && (event.preventDefault(), enlarge()));
  element.classList.add("enlargeable");
  return element;
}

export const enlargeable = (path, caption) => opensLarge(picture(path, caption), caption, () => figure(path, caption));

/** Then and now. A click on either shows both, large. */
export function pairOfFigures(then, now, nowCaption) {
  const figures = () => [figure(then, "Then"), now && figure(now, nowCaption)];
  const small = figures().filter(Boolean);
  for (const each of small) opensLarge(each.querySelector(".stage"), "Then and now", figures);
  return small;
}

function ringButton() {
  const hidden = document.body.classList.contains("no-rings");
  return h("button.ring-switch", { "aria-pressed": hidden, "data-key": "rings", onclick: toggleRings }, "Hide rings");
}

function toggleRings() {
  const hidden = document.body.classList.toggle("no-rings");
  for (const button of document.querySelectorAll(".ring-switch")) button.ariaPressed = hidden;
}

/** A ring draws the eye, so pictures can be compared without. Rings are back on the next screen. */
export function ringSwitch(screen) {
  screen.signal.addEventListener("abort", () => document.body.classList.remove("no-rings"));
  screen.bind([[["H"], "Hide rings", toggleRings]]);
  return ringButton();
}
