// What the worker is doing with an examination.

import { get, post } from "../api.js";
import { badge, empty, fill, h, leftTo, onChange } from "../dom.js";
import { examinationName } from "../words.js";
import { amend, removeObject } from "./corrections.js";

const DOING = {
  index: "Indexing",
  mark: "Learning the sites",
  retarget: "Re-targeting",
  report: "Writing the report",
  send: "Sending",
  withdraw: "Withdrawing a report",
};

export function progress({ jobs }) {
  const job = jobs.find((each) => each.state === "running") ?? jobs.find((each) => each.state === "queued");
  if (!job) return null;
  const label = job.state === "running" ? DOING[job.kind] : `Waiting: ${DOING[job.kind].toLowerCase()}`;
  const bar = h("progress", { "aria-label": label, title: job.task, max: job.total, value: job.total && job.done });
  return h("span.working", bar, label);
}

export function problems(examination) {
  const { id, jobs, problems, set_aside, dated, date_doubt } = examination;
  const button = (label, key, onclick, roles = ".for-endoscopist.for-administrator") =>
    h(`button${roles}`, { "data-key": `${label} ${key}`, onclick }, label);
  const retry = jobs.some((job) => job.problem) && button("Try again", id, () => post(`examinations/${id}/retry`));
  const notice = (title, words, cure) => h(".notice", badge("warn", title), h("span", words), cure);
  const undated = "It counts as having taken place when it was added, which may swap then and now.";
  return [
    problems.length > 0 && notice("Problem", problems.join(" "), retry),
    set_aside.map((each) =>
      notice("Set aside", `${each.name}: ${each.problem}`, [
        button("Remove it…", each.id, () => removeObject(examination, each), ".for-administrator"),
        leftTo("administrator", "remove it"),
      ]),
    ),
    date_doubt &&
      notice(
        "Check the date",
        date_doubt,
        button("Give the date…", id, () => amend(examination), ".for-administrator"),
      ),
    !dated &&
      notice(
        "No date",
        undated,
        button("Give the date…", id, () => amend(examination)),
      ),
  ];
}

/** Keeps `draw` up to date with the screen's examination. */
export const follow = (screen, draw) => screen.poll(refreshing(screen, draw));

export function refreshing(screen, draw) {
  const changed = onChange(draw);
  return async () => {
    const examination = (screen.examination = await get(`examinations/${screen.id}`));
    screen.showPatient(examination.patient, examinationName(examination));
    return changed(examination);
  };
}

export function untilIndexed(screen) {
  if (screen.examination.indexed) return;
  return new Promise((resolve) => {
    let waiting = true;
    follow(screen, (examination) => {
      if (!waiting) return;
      fill(screen.root, empty("This examination is not indexed yet", progress(examination), problems(examination)));
      waiting = !examination.indexed;
      if (!waiting) resolve();
    });
  });
}
