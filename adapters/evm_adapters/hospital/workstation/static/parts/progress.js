// What the worker is doing with an examination.

import { get, post } from "../api.js";
import { badge, empty, fill, h, onChange } from "../dom.js";

const DOING = {
  index: "Indexing",
  mark: "Learning the sites",
  retarget: "Re-targeting",
  report: "Writing the report",
  send: "Sending",
};

export function progress({ jobs }) {
  const job = jobs.find((each) => each.state === "running") ?? jobs.find((each) => each.state === "queued");
  if (!job) return null;
  const label = job.state === "running" ? DOING[job.kind] : `Waiting: ${DOING[job.kind].toLowerCase()}`;
  const bar = h("progress", { "aria-label": label, title: job.task, max: job.total, value: job.total && job.done });
  return h("span.working", bar, label);
}

export function problems({ id, jobs, problems }) {
  const retry = h(
    "button",
    { "data-key": `retry ${id}`, onclick: () => post(`examinations/${id}/retry`) },
    "Try again",
  );
  return (
    problems.length > 0 &&
    h(".notice", badge("warn", "Problem"), h("span", problems.join(" ")), jobs.some((job) => job.problem) && retry)
  );
}

/** Keeps `draw` up to date with the screen's examination. */
export function follow(screen, draw) {
  const changed = onChange(draw);
  return screen.poll(async () => changed((screen.examination = await get(`examinations/${screen.id}`))));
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
