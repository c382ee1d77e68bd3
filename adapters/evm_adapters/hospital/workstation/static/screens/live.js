// The running picture with its markers, the earlier view beside it, and the checklist.

import { get, post } from "../api.js";
import { confirmThen, fill, h } from "../dom.js";
import { Chime } from "../parts/chime.js";
import { Crosshair } from "../parts/crosshair.js";
import { watchFeed } from "../parts/feed.js";
import { liveSetup } from "../parts/live-setup.js";
import { sitePanel } from "../parts/site-panel.js";
import { Stage } from "../parts/stage.js";
import { showProblem } from "../shell.js";
import { clock } from "../words.js";

export default async function live(screen) {
  const session = screen.station.live ? await get("live") : await liveSetup(screen);
  const { patient, sites } = session;
  const path = `live/${session.examination}`;
  screen.showPatient(patient, session.accession && `accession ${session.accession}`);
  document.body.classList.add("recording");

  const [stage, chime, panel] = [new Stage(), new Chime(), sitePanel(session)];
  const crosshair = new Crosshair(stage);
  const [alarmTitle, alarmText, elapsed, figures] = [
    h("strong", "Waiting for the feed"),
    h("span"),
    h("b"),
    h("small"),
  ];
  const alarm = h(".alarm", { role: "alert" }, alarmTitle, alarmText);
  const lastMark = h(".overlay");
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
    const { site } = await post(`${path}/marks`, { frame: stage.frame.number, ...crosshair.pixel });
    fill(lastMark, h(".toast", { role: "status" }, `✓ ${site} is marked`));
  }
  function leave(examination) {
    location.hash = examination ? `#/${sites.length ? "finish" : "mark"}/${examination}` : "#/examinations";
  }
  function end() {
    confirmThen("End the examination?", "The recording stops and is kept.", "End", async () =>
      leave((await post(`${path}/end`)).examination),
    );
  }

  const controls = h(".row", sound, h("button", { onclick: end }, "End"));
  const bar = h(".row.spread.live-bar", h(".row", h("span.rec", "REC"), elapsed, figures), controls);
  fill(screen.root, h(".split.live", h(".viewer", h(".fit", stage.element, lastMark, alarm), bar), panel.element));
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
      const inView = frame.spots.toSorted((a, b) => b.confidence - a.confidence);
      panel.showInView(inView);
      chime.hear(inView.map((spot) => spot.site));
    },
    onStall() {
      stage.mark([]);
      panel.showInView([]);
      alarmTitle.textContent = "Feed stalled: this picture is not live";
      alarm.hidden = false;
    },
    onLost() {
      alarmText.textContent = "The server does not answer, so recording may have stopped. What was recorded is kept.";
      bar.classList.add("stopped");
      figures.hidden = true;
    },
    onStatus(status) {
      if (status.ended) return leave(status.examination);
      if (status.stopped) alarmTitle.textContent = "The feed has ended. Press E to finish.";
      if (status.middle) crosshair.rest(status.middle);
      bar.classList.toggle("stopped", !alarm.hidden);
      alarmText.textContent = status.message;
      elapsed.textContent = clock(status.seconds);
      figures.textContent = `${status.rate} frames/s · ${status.latency_ms} ms behind · ${status.dropped} not analysed`;
      figures.hidden = !alarm.hidden;
      panel.showStatus(status);
    },
  });
}
