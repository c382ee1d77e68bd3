// Placing, naming, moving and deleting sites.

import { download, get } from "../api.js";
import { badge, confirmThen, field, fill, h, keeping, leftTo, onChange, option, setChildren } from "../dom.js";
import { Crosshair } from "../parts/crosshair.js";
import { detailLines, editDetails, editExtent } from "../parts/details.js";
import { Marks } from "../parts/marks.js";
import { follow, problems, progress } from "../parts/progress.js";
import { scrubber } from "../parts/scrubber.js";
import { Stage } from "../parts/stage.js";
import { may } from "../session.js";
import { showProblem } from "../shell.js";

const DOUBLE_CLICK = { ms: 500, pixels: 8 };
const GRADES = {
  good: ["good", "Easy to find again"],
  fair: ["warn", "Fairly easy to find again"],
  poor: ["warn", "Hard to find again"],
  untested: ["plain", "Could not be tried"],
};

export default async function mark(screen) {
  const saved = await get(`examinations/${screen.id}/marks`);
  const marks = new Marks(screen.id, saved, (refusal) => {
    if (refusal !== undefined) showProblem(refusal);
    draw();
  });
  const kept = keeping();
  const stage = new Stage();
  const crosshair = new Crosshair(stage);
  const here = (frame = stage.frame) => marks.all.filter((each) => each.frame === frame.number);
  const timeline = scrubber(screen.id, saved.frames, (frame) => {
    stage.show(frame, here(frame));
    drawFrame();
  });
  const target = h("select", { onchange: (event) => event.target.blur() });
  const [list, state, trouble] = [h(".sites"), h("span"), h("div")];
  const toggleEmpty = () => marks.toggleEmpty(stage.frame.number);
  const nothingHere = h("button.for-endoscopist", { onclick: toggleEmpty }, "No site in this frame");

  const place = (site, point) => marks.place(site, stage.frame.number, point);
  const describe = (uid) => editDetails(screen.examination, uid, () => marks.refresh());
  const measure = () => editExtent(screen.examination, () => marks.refresh());
  function drawFrame() {
    nothingHere.ariaPressed = marks.state.empty_frames.includes(stage.frame.number);
    nothingHere.disabled = here().length > 0;
    for (const chip of list.querySelectorAll("[data-frame]"))
      chip.ariaCurrent = Number(chip.dataset.frame) === stage.frame.number;
  }
  const drawTargets = onChange((names) => {
    const chosen = target.value;
    fill(
      target,
      option("", "A new site"),
      names.map((name) => option(name)),
    ).value = names.includes(chosen) ? chosen : "";
  });
  function drawState() {
    const { examination } = screen;
    const saved = !examination.problems.length && badge("good", "Saved");
    fill(state, marks.refused ? badge("warn", "The last change was not saved") : (progress(examination) ?? saved));
  }
  function draw() {
    drawTargets([...new Set([...marks.sites, ...marks.saved.open_sites])]);
    const cards = [...new Set(marks.all.map((each) => each.tracking_uid))].map((uid) =>
      kept(uid, () => siteCard(uid, marks, timeline, screen.id, describe))(),
    );
    setChildren(list, cards.length ? cards : h("p.muted", "Find the frame of an optical biopsy, and click the spot."));
    drawState();
    timeline.showMarked(marks.all.map((each) => each.frame));
    stage.mark(here());
    drawFrame();
  }
  /** A mark that has only just been placed is waited for. */
  const describeNewest = () => marks.refresh().then(() => describe(here().at(-1)?.tracking_uid));
  function removeNearest() {
    const { x, y } = crosshair.pixel;
    const [nearest] = here().sort((a, b) => Math.hypot(a.x - x, a.y - y) - Math.hypot(b.x - x, b.y - y));
    if (nearest) removeMarks(marks, nearest.tracking_uid, nearest.frame);
  }

  const exportTruth = () => download(`examinations/${screen.id}/truth`, `examination-${screen.id}-marks.zip`);
  const panel = h(
    "aside",
    h(".row.spread", h("h1", "Sites"), state),
    trouble,
    leftTo("endoscopist", "mark and describe sites"),
    h(".for-endoscopist", field("The next click marks", target)),
    list,
    h(
      ".row.for-endoscopist",
      h("button.repeats", { onclick: () => marks.undo() }, "Undo"),
      h("button.repeats", { onclick: () => marks.redo() }, "Redo"),
      h("button", { onclick: measure }, "Barrett's…"),
    ),
    h(
      "details",
      h("summary", "Truth for a study"),
      h(".row", nothingHere, h("button", { onclick: exportTruth }, "Export")),
    ),
  );
  fill(screen.root, h(".split", h(".viewer", h(".fit", stage.element), timeline.element), panel));
  await timeline.go(marks.all[0]?.frame ?? 1);
  draw();
  if (may("endoscopist")) placeByPointer(stage, (site, point) => place(site ?? target.value, point));
  screen.bind(timeline.bindings);
  const changingKeys = [
    crosshair.binding,
    [["M"], "Mark", (_, event) => event.repeat || place(target.value, crosshair.pixel)],
    [["I"], "Details", describeNewest],
    [["B"], "Barrett's", measure],
    [["Delete"], "Delete", (_, event) => event.repeat || removeNearest()],
    [["Ctrl+Z"], "Undo", (_, event) => (event.shiftKey ? marks.redo() : marks.undo())],
  ];
  screen.bind(changingKeys, "endoscopist");
  await follow(screen, (examination) => {
    drawState();
    fill(trouble, problems(examination));
  });
  await screen.poll(() => marks.refresh());
}

/** It asks before a site with details loses its last mark here. */
function removeMarks(marks, uid, frame) {
  const own = marks.all.filter((each) => each.tracking_uid === uid);
  const remove = () => marks.remove(uid, frame);
  if (!marks.saved.details[uid] || own.some((each) => frame && each.frame !== frame)) return remove();
  const text =
    "Its details, such as histology, stay on the patient's screen. The marks can be restored there, under “Earlier entries”.";
  confirmThen(`Delete the marks of ${own[0].site}?`, text, "Delete", remove);
}

/** A click places a mark, and dragging a marker moves it. */
function placeByPointer(stage, place) {
  stage.element.classList.add("editable");
  let placed = null;
  const repeats = (down) =>
    placed?.timeStamp > down.timeStamp - DOUBLE_CLICK.ms &&
    Math.hypot(down.clientX - placed.clientX, down.clientY - placed.clientY) < DOUBLE_CLICK.pixels;
  stage.element.addEventListener("pointerdown", (down) => {
    if (down.button !== 0) return;
    const [marker, frame] = [down.target.closest(".marker"), stage.frame];
    let dragged = false;
    stage.element.setPointerCapture(down.pointerId);
    stage.element.onpointermove = (move) => {
      dragged ||= Math.hypot(move.clientX - down.clientX, move.clientY - down.clientY) > 3;
      if (dragged)
        Object.entries(stage.shareAt(move)).forEach(([axis, share]) => marker?.style.setProperty(`--${axis}`, share));
    };
    stage.element.onpointerup = (up) => {
      stage.element.onpointermove = stage.element.onpointerup = null;
      const isNew = !marker && !repeats(down);
      if (stage.frame !== frame || !(isNew || (marker && dragged))) return;
      placed = up;
      place(marker?.dataset.site, stage.pixelAt(stage.shareAt(up)));
    };
  });
}

/** Gives a function that brings the card up to date and returns it. A name that is being typed is left alone. */
function siteCard(uid, marks, timeline, examination, describe) {
  const own = () => marks.all.filter((each) => each.tracking_uid === uid).sort((a, b) => a.frame - b.frame);
  const name = h("input", { maxlength: 64, onchange: () => marks.rename(uid, name.value.trim() || own()[0].site) });
  name.readOnly = !may("endoscopist");
  name.addEventListener("keydown", (event) => event.key === "Enter" && name.blur());
  const remove = h("button.quiet.for-endoscopist", { onclick: () => removeMarks(marks, uid) }, "✕");
  const chip = ({ frame }) =>
    h("button.chip", { "data-frame": frame, "data-key": frame, onclick: () => timeline.go(frame) }, `Frame ${frame}`);
  const clip = h("a", { href: `#/atlas/${examination}/${uid}`, "data-key": "clip" }, "Endomicroscopy");
  const edit = h("button.chip.for-endoscopist", { "data-key": "details", onclick: () => describe(uid) }, "Details");
  const [found, trial, frames] = [h(".found"), h(".findability"), h(".row")];
  const number = h("b.number");
  const card = h(".card.site", h(".row.spread", number, name, remove), found, trial, frames);
  return () => {
    const [{ site }] = own();
    if (document.activeElement !== name) name.value = site;
    [name.ariaLabel, remove.ariaLabel] = [`Name of ${site}`, `Delete ${site}`];
    number.textContent = marks.saved.numbers[uid];
    edit.ariaLabel = `Details of ${site}`;
    fill(found, detailLines(marks.saved.details[uid]));
    fill(trial, findability(marks.saved.findability[uid]));
    fill(frames, own().map(chip), edit, clip);
    return card;
  };
}

function findability(trial) {
  if (!trial) return null;
  const found = trial.tried > 0 && `Found in ${trial.found} of ${trial.tried} other frames.`;
  const advice = trial.advice && `${trial.advice[0].toUpperCase()}${trial.advice.slice(1).replace(/\.?$/, ".")}`;
  return [badge(...GRADES[trial.grade]), h("small", [found, advice].filter(Boolean).join(" "))];
}
