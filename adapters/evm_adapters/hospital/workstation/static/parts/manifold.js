// The manifold as a plot. Pointing at a frame, or stepping to it with the arrow keys, shows it.

import { get, getFrame } from "../api.js";
import { empty, h } from "../dom.js";
import { newestOnly } from "./newest.js";
import { Stage } from "./stage.js";

const [WIDTH, HEIGHT, MARGIN] = [1800, 1240, 80];
const LABEL_OFFSETS = [
  [0, -26],
  [0, 54],
  [-48, 14],
  [48, 14],
];
const COLOURS = ["#56b4e9", "#e69f00", "#3fc99b", "#f0e442", "#cc79a7", "#f07f3c", "#a9a2ff", "#c4ccd4"];

export async function manifold({ id }) {
  const points = spread(await get(`examinations/${id}/manifold`));
  if (!points.length) return empty("No frame is informative");
  const canvas = h("canvas", { width: WIDTH, height: HEIGHT });
  const [ring, stage, caption] = [h(".marker"), new Stage(), h("h2")];
  const plot = h(".card.plot", { tabindex: 0, role: "slider", "aria-label": "Frames on the manifold" }, canvas, ring);
  paint(canvas.getContext("2d"), points);

  let chosen = 0;
  const load = newestOnly(async (point) => {
    stage.show(await getFrame(`examinations/${id}/fields/${point.frame}`));
    caption.textContent = plot.ariaValueText = `Frame ${point.frame} · segment ${point.segment}`;
  });
  function choose(index) {
    chosen = Math.max(0, Math.min(points.length - 1, index));
    ring.style.setProperty("--x", points[chosen].x / WIDTH);
    ring.style.setProperty("--y", points[chosen].y / HEIGHT);
    load(points[chosen]);
  }
  plot.addEventListener("pointermove", (event) => {
    const box = canvas.getBoundingClientRect();
    const [x, y] = [
      ((event.clientX - box.left) / box.width) * WIDTH,
      ((event.clientY - box.top) / box.height) * HEIGHT,
    ];
    const distances = points.map((point) => Math.hypot(point.x - x, point.y - y));
    choose(distances.indexOf(Math.min(...distances)));
  });
  plot.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step) choose(chosen + step * (event.shiftKey ? 10 : 1));
  });
  choose(0);
  setTimeout(() => plot.focus());
  const help =
    "Each point is an informative frame, and frames that look alike lie together. Numbers name the segments. Point at the plot, or step with ← and →.";
  return h(".manifold", plot, h("div", stage.element, caption, h("p.muted", help)));
}

function spread(points) {
  const fitted = (axis, size) => {
    const values = points.map((point) => point[axis]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return (value) => MARGIN + (size - 2 * MARGIN) * (high > low ? (value - low) / (high - low) : 0.5);
  };
  const [across, down] = [fitted("x", WIDTH), fitted("y", HEIGHT)];
  return points.map((point) => ({ ...point, x: across(point.x), y: down(point.y) }));
}

function paint(context, points) {
  const segments = Map.groupBy(points, (point) => point.segment);
  const colour = (segment) => COLOURS[(segment - 1) % COLOURS.length];
  context.globalAlpha = 0.8;
  for (const { x, y, segment } of points) {
    context.fillStyle = colour(segment);
    context.beginPath();
    context.arc(x, y, points.length > 1000 ? 5 : 9, 0, 2 * Math.PI);
    context.fill();
  }
  Object.assign(context, {
    globalAlpha: 1,
    font: "700 38px Inter, system-ui",
    textAlign: "center",
    lineWidth: 9,
    lineJoin: "round",
    strokeStyle: "#131a21",
  });
  const taken = [];
  const isFree = ([x, y]) => taken.every(([otherX, otherY]) => Math.abs(x - otherX) > 56 || Math.abs(y - otherY) > 38);
  for (const [segment, members] of segments) {
    const { x, y } = members[members.length >> 1];
    const place = LABEL_OFFSETS.map(([across, down]) => [x + across, y + down]).find(isFree);
    if (!place) continue;
    taken.push(place);
    context.fillStyle = colour(segment);
    context.strokeText(segment, ...place);
    context.fillText(segment, ...place);
  }
}
