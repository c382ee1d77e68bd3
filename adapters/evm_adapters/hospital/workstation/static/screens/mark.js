// Placing, naming, moving and deleting sites.

import { download, get } from "../api.js";
import { badge, field, fill, h, option } from "../dom.js";
import { Crosshair } from "../parts/crosshair.js";
import { Marks } from "../parts/marks.js";
import { follow, problems, progress } from "../parts/progress.js";
import { scrubber } from "../parts/scrubber.js";
import { Stage } from "../parts/stage.js";
import { showProblem } from "../shell.js";

export default async function mark(screen) {
  const saved = await get(`examinations/${screen.id}/marks`);
  const marks = new Marks(screen.id, saved.labels, draw);
  const stage = new Stage();
  const crosshair = new Crosshair(stage);
  const here = (frame = stage.frame) => marks.all.filter((each) => each.frame === frame.number);
  const timeline = scrubber(screen.id, saved.frames, (frame) => {
    stage.show(frame, here(frame));
    drawFrame();
  });
  const target = h("select", { onchange: (event) => event.target.blur() });
  const [list, state, trouble] = [h(".sites"), h("span"), h("div")];
  const nothingHere = h("button", { onclick: () => marks.toggleEmpty(stage.frame.number) }, "No site in this frame");

  function place(site, point) {
    showProblem(null);
    return marks.place(site, stage.frame.number, point, saved.earlier_sites);
  }
  function drawFrame() {
    nothingHere.ariaPressed = marks.state.empty_frames.includes(stage.frame.number);
    nothingHere.disabled = here().length > 0;
    for (const chip of list.querySelectorAll("[data-frame]"))
      chip.ariaCurrent = Number(chip.dataset.frame) === stage.frame.number;
  }
  function draw() {
    const [names, chosen] = [[...new Set([...marks.sites, ...saved.earlier_sites])], target.value];
    fill(
      target,
      option("", "A new site"),
      names.map((name) => option(name)),
    ).value = names.includes(chosen) ? chosen : "";
    const cards = marks.sites.map((site, index) => siteCard(site, index, marks, timeline, screen.id));
    fill(list, cards.length ? cards : h("p.muted", "Find the frame of an optical biopsy, and click the spot."));
    timeline.showMarked(marks.all.map((each) => each.frame));
    stage.mark(here());
    drawFrame();
  }
  function removeNearest() {
    const { x, y } = crosshair.pixel;
    const [nearest] = here().sort((a, b) => Math.hypot(a.x - x, a.y - y) - Math.hypot(b.x - x, b.y - y));
    if (nearest) marks.remove(nearest.site, nearest.frame);
  }

  const exportTruth = () => download(`examinations/${screen.id}/truth`, `examination-${screen.id}-marks.zip`);
  const panel = h(
    "aside",
    h(".row.spread", h("h1", "Sites"), state),
    trouble,
    field("The next click marks", target),
    list,
    h(
      ".row",
      h("button", { onclick: () => marks.undo() }, "Undo"),
      h("button", { onclick: () => marks.redo() }, "Redo"),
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
  placeByPointer(stage, (site, point) => place(site ?? target.value, point));
  screen.bind([
    ...timeline.bindings,
    crosshair.binding,
    [["M"], "Mark", () => place(target.value, crosshair.pixel)],
    [["Delete"], "Delete", removeNearest],
    [["Ctrl+Z"], "Undo", (_, event) => (event.shiftKey ? marks.redo() : marks.undo())],
  ]);
  await follow(screen, (examination) => {
    fill(state, progress(examination) ?? (!examination.problems.length && badge("good", "Saved")));
    fill(trouble, problems(examination));
  });
}

/** A click places a mark, and dragging a marker moves it. */
function placeByPointer(stage, place) {
  stage.element.classList.add("editable");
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
      if (stage.frame === frame && (dragged || !marker)) place(marker?.dataset.site, stage.pixelAt(stage.shareAt(up)));
    };
  });
}

function siteCard(site, index, marks, timeline, examination) {
  const own = marks.all.filter((each) => each.site === site).sort((a, b) => a.frame - b.frame);
  const name = h("input", { value: site, maxlength: 64, "aria-label": `Name of ${site}`, "data-key": `name ${index}` });
  name.addEventListener("change", () => marks.rename(site, name.value.trim() || site));
  name.addEventListener("keydown", (event) => event.key === "Enter" && name.blur());
  const remove = h(
    "button.quiet",
    { "aria-label": `Delete ${site}`, "data-key": `delete ${index}`, onclick: () => marks.remove(site) },
    "✕",
  );
  const chip = ({ frame }) =>
    h(
      "button.chip",
      { "data-frame": frame, "data-key": `${index} ${frame}`, onclick: () => timeline.go(frame) },
      `Frame ${frame}`,
    );
  const clip = h("a", { href: `#/atlas/${examination}/${own[0].tracking_uid}` }, "Endomicroscopy");
  return h(".card.site", h(".row.spread", name, remove), h(".row", own.map(chip), clip));
}
