// The running picture with its markers, the earlier view beside it, and the checklist.

import { get, post } from "../api.js";
import { confirmThen, fill, h, onChange } from "../dom.js";
import { Chime } from "../parts/chime.js";
import { Crosshair } from "../parts/crosshair.js";
import { watchFeed } from "../parts/feed.js";
import { liveSetup } from "../parts/live-setup.js";
import { picture, Stage } from "../parts/stage.js";
import { showProblem } from "../shell.js";
import { clock, date, patientName } from "../words.js";

export default async function live(screen) {
  const session = screen.station.live ? await get("live") : await liveSetup(screen);
  const { patient, earlier, sites } = session;
  const path = `live/${session.examination}`;
  const named = earlier?.patient?.name && !patient?.name && `earlier: ${patientName(earlier.patient)}`;
  screen.showPatient(patient, [named, session.accession && `accession ${session.accession}`].filter(Boolean).join(" · "));
  document.body.classList.add("recording");

  const [stage, chime, panel] = [new Stage(), new Chime(), sitePanel(session)];
  const crosshair = new Crosshair(stage);
  const [alarmTitle, alarmText, elapsed, figures] = [h("strong", "Waiting for the feed"), h("span"), h("b"), h("small")];
  const alarm = h(".alarm", { role: "alert" }, alarmTitle, alarmText);
  const sound = h("button", { onclick: toggleSound }, soundLabel());

  function soundLabel() {
    return chime.on ? "Sound on" : "Sound off";
  }
  function toggleSound() {
    chime.toggle();
    sound.textContent = soundLabel();
  }
  async function markHere() {
    showProblem(null);
    if (!alarm.hidden) throw new Error("There is no live picture to mark.");
    await post(`${path}/marks`, { frame: stage.frame.number, ...crosshair.pixel });
  }
  function leave(examination) {
    location.hash = examination ? `#/${sites.length ? "finish" : "mark"}/${examination}` : "#/examinations";
  }
  function end() {
    confirmThen("End the examination?", "The recording stops and is kept.", "End", async () => leave((await post(`${path}/end`)).examination));
  }

  const controls = h(".row", sound, h("button", { onclick: end }, "End"));
  const bar = h(".row.spread.live-bar", h(".row", h("span.rec", "REC"), elapsed, figures), controls);
  fill(screen.root, h(".split.live", h(".viewer", h(".fit", stage.element, alarm), bar), panel.element));
  screen.bind([
    [["M"], "Mark a new site", (_, event) => event.repeat || markHere()],
    crosshair.binding,
    [["ArrowUp", "ArrowDown"], "Earlier view", (key) => panel.step(key === "ArrowUp" ? -1 : 1)],
    [["B"], "Sound", toggleSound],
    [["E"], "End", end],
  ]);
  watchFeed(`${path}/frames`, screen.signal, {
    onFrame(frame) {
      stage.show(frame);
      alarm.hidden = true;
      const inView = frame.spots.toSorted((a, b) => b.confidence - a.confidence).map((spot) => spot.site);
      panel.showInView(inView);
      chime.hear(inView);
    },
    onStall() {
      stage.mark([]);
      panel.showInView([]);
      alarmTitle.textContent = "Feed stalled: this picture is not live";
      alarm.hidden = false;
    },
    onStatus(status) {
      if (status.ended) return leave(status.examination);
      if (status.stopped) alarmTitle.textContent = "The feed has ended. Press E to finish.";
      if (status.middle) crosshair.rest(status.middle);
      bar.classList.toggle("stopped", !alarm.hidden);
      alarmText.textContent = status.message;
      elapsed.textContent = clock(status.seconds);
      figures.textContent = `${status.rate} frames/s · ${status.latency_ms} ms behind · ${status.dropped} not analysed`;
      panel.showStatus(status);
    },
  });
}

/** The earlier view follows the site in view, and otherwise stays on the last one chosen. */
function sitePanel({ examination, sites, unlinked, earlier }) {
  const views = sites.map((site, index) => picture(`live/${examination}/views/${index}`, `Earlier view of ${site}`));
  const [view, list, count, trouble] = [h("figure.earlier"), h("ul.checklist"), h("span.muted"), h("div")];
  let state = { shown: 0, inView: [], seen: [], marked: [] };

  const drawView = onChange((index) => fill(view, views[index], h("figcaption", h("bdi", sites[index]), h("span", date(earlier.when)))));
  const drawList = onChange(({ shown, inView, seen, marked }) => {
    const item = (site, kind, sign, words) => h(`li.${kind}`, { "aria-current": site === sites[shown] }, h("i", sign), h("bdi", site), h("span", words));
    function known(site) {
      if (inView.includes(site)) return item(site, "in-view", "◉", "In view");
      if (seen.includes(site)) return item(site, "seen", "✓", "Seen");
      return unlinked.includes(site) ? item(site, "unseen", "–", "Not linked") : item(site, "unseen", "○", "Not seen");
    }
    fill(list, sites.map(known), marked.map((site) => item(site, "new", "+", "New")));
    list.querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
    count.textContent = sites.length ? `${seen.length} of ${sites.length} seen` : "M marks one";
  });
  const drawProblem = onChange((problem) => fill(trouble, problem && h(".notice", { role: "alert" }, problem)));
  function update(changes) {
    state = { ...state, ...changes };
    if (sites.length) drawView(state.shown);
    drawList(state);
  }
  update({});
  return {
    element: h("aside", trouble, sites.length > 0 && view, h(".row.spread", h("h2", "Sites"), count), list),
    step: (by) => update({ shown: (state.shown + by + sites.length) % sites.length }),
    showStatus({ seen, marked, problem }) {
      update({ seen, marked });
      drawProblem(problem);
    },
    showInView(inView) {
      const keep = !inView.length || inView.includes(sites[state.shown]);
      update({ inView: inView.toSorted(), shown: keep ? state.shown : sites.indexOf(inView[0]) });
    },
  };
}
