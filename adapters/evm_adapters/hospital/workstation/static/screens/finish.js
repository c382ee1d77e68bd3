// A verdict on each visit, and the report: signing and sending it.

import { download, get, post, request } from "../api.js";
import { badge, dialog, empty, fill, form, h, heading, leftTo, onChange, option } from "../dom.js";
import { pacsField } from "../parts/add.js";
import { amend, move } from "../parts/corrections.js";
import { newestOnly } from "../parts/newest.js";
import { refreshing, problems, progress } from "../parts/progress.js";
import { reportFrame } from "../parts/report.js";
import { askToSign, hindrance, readDocument, signatures, whose } from "../parts/signing.js";
import { ringSwitch } from "../parts/stage.js";
import { deliveries } from "../parts/standing.js";
import { visitList } from "../parts/visits.js";
import { may } from "../session.js";
import { counted, moment } from "../words.js";

export default async function finish(screen) {
  const path = `examinations/${screen.id}`;
  const [report, actions, standing, notice] = [h(".fit"), h(".row.spread"), h(".standing"), h("div")];
  const version = h("select", { "aria-label": "Version", onchange: () => draw(screen.examination) });
  const retarget = () => post(`${path}/retarget`);
  const lookAgain = h("button.for-endoscopist.for-administrator", { onclick: retarget }, "Look again");
  const refresh = refreshing(screen, draw);
  // A verdict outdates the report, which must not be offered for signing or sending until the next poll.
  const visits = visitList(path, () => Promise.all([loadVisits(), refresh()]));
  const isCurrent = () => version.selectedIndex === version.length - 1;

  const loadVisits = newestOnly(async () => {
    const [run, editable] = [version.value, isCurrent() && may("endoscopist")];
    visits.show(run, run ? await get(`${path}/runs/${run}`) : [], editable);
  });
  const drawVersions = onChange(async () => {
    const runs = await get(`${path}/runs`);
    const label = (run, index) => `Version ${index + 1}, ${run.live ? "as shown live" : moment(run.created)}`;
    fill(
      version,
      runs.map((run, index) => option(run.id, label(run, index))),
    );
    [version.selectedIndex, version.hidden] = [runs.length - 1, runs.length < 2];
  });
  const drawVisits = onChange(() => loadVisits());
  const drawReport = onChange(async ([run]) => {
    const none = isCurrent() ? "The report is being written" : "No report of this version was signed or sent";
    try {
      const page = await (await request(`${path}/report.html${isCurrent() ? "" : `?run=${run}`}`)).text();
      // While the next is being written, the last stays in view.
      const stays = !page && isCurrent() && report.dataset.run === run;
      if (!stays) fill(report, page ? reportFrame(page, "Report") : empty(none));
      report.dataset.run = run;
    } catch (error) {
      if (error.status !== 400) throw error;
      fill(report, empty("The report cannot be shown", h("p", error.message)));
    }
  });
  const lead = "Accept a visit if both pictures show the same spot. A rejected visit is not reported as a finding.";
  const guidance = [h("span.for-endoscopist", lead), leftTo("endoscopist", "give verdicts and sign")];
  const title = heading("Visits", guidance, version, ringSwitch(screen), lookAgain);
  const page = h(".split.finish", h(".scroll", title, notice, visits.element), h("aside", actions, standing, report));

  const focused = () => document.activeElement.closest(".visit");
  function step(by) {
    const cards = [...visits.element.querySelectorAll(".visit")];
    cards[Math.max(0, cards.indexOf(focused()) + by)]?.focus();
  }
  function decide(button) {
    focused()?.querySelector(button).click();
    step(1);
  }
  const press = (key) => actions.querySelector(`[data-key="${key}"]`)?.click();
  screen.bind([
    [["ArrowUp", "ArrowDown"], "Visit", (key) => step(key === "ArrowUp" ? -1 : 1)],
    [["E"], "Enlarge", () => focused()?.querySelector(".stage").click()],
    [["P"], "PDF", () => press("pdf")],
  ]);
  const decidingKeys = [
    [["A"], "Accept", (_, event) => event.repeat || decide(".accept")],
    [["R"], "Reject", (_, event) => event.repeat || decide(".reject")],
    [["U"], "Take back", () => focused()?.querySelector(".take-back").click()],
    [["G"], "Sign", () => press("sign")],
  ];
  screen.bind(decidingKeys, "endoscopist");
  screen.bind([[["S"], screen.station.pacs.length > 0 && "Send", () => press("send")]], "endoscopist", "administrator");
  async function draw(examination) {
    const isNew = !page.isConnected;
    if (isNew) fill(screen.root, page);
    await drawVersions(examination.run?.id ?? null);
    lookAgain.hidden = !examination.run;
    lookAgain.disabled = examination.jobs.some((job) => job.kind === "retarget" && job.state !== "failed");
    fill(notice, examination.run ? versionNotice(examination, isCurrent()) : noRun(examination));
    fill(actions, h(".row", h("h1", "Report"), reportState(examination)), isCurrent() && reportActions(path, screen));
    fill(standing, signatures(examination), deliveries(examination), problems(examination));
    await drawVisits([version.value, examination.run?.verdicts]);
    if (isNew) visits.element.querySelector(".visit")?.focus({ preventScroll: true });
    await drawReport([version.value, examination.report]);
  }
  await screen.poll(refresh);
}

function noRun(examination) {
  const why = examination.patient
    ? "No earlier examination of this patient has an open site. The sites marked in this one serve the next."
    : "Its patient is not known, so no earlier site was looked for. Identify it under Examinations.";
  const coming = !examination.indexed || examination.jobs.some((job) => job.kind === "retarget");
  return coming ? empty("No visits to decide yet") : empty("No visits to decide", h("p", why));
}

function versionNotice({ run, jobs }, isCurrent) {
  if (!isCurrent) return h(".notice", "This is an older version. Verdicts are given in the newest.");
  if (jobs.some((job) => job.kind === "retarget")) return null;
  const words = `${run.outdated} It stands as it is. “Look again” makes a new version, and keeps every verdict.`;
  return run.outdated && h(".notice", badge("warn", "Out of date"), h("span", words));
}

const reportState = (examination) =>
  progress(examination) ?? (!examination.deliveries.length && badge("plain", "Not sent"));

function reportActions(path, screen) {
  const { examination, station } = screen;
  const stale = !examination.report || examination.jobs.some((job) => ["retarget", "report"].includes(job.kind));
  const save = () => download(`${path}/report.dcm`, `examination-${screen.id}-report.dcm`);
  const [label, onclick] = examination.sendable
    ? ["Send to the PACS", () => askToSend(path, examination, station)]
    : examination.patient
      ? ["Give the accession number, to send", () => amend(examination)]
      : ["Identify, to send", () => move(examination)];
  const signed = examination.signing === "signed";
  const sign = () => askToSign(examination, station.pacs.length > 0);
  const disabled = stale || Boolean(hindrance(examination));
  const signButton = h("button.primary.for-endoscopist", { "data-key": "sign", disabled, onclick: sign }, "Sign…");
  const kind = `button.for-endoscopist.for-administrator${signed ? ".primary" : ""}`;
  const send = h(kind, { "data-key": "send", disabled: stale && examination.sendable, onclick }, label);
  return h(
    ".row",
    h("button", { "data-key": "pdf", disabled: stale, onclick: () => readDocument(examination) }, "PDF"),
    h("button", { "data-key": "save", disabled: stale, onclick: save }, "Save DICOM"),
    !signed && signButton,
    station.pacs.length > 0 && send,
  );
}

/** What goes is the report that was on the screen. The server refuses it if it has changed since. */
function askToSend(path, examination, station) {
  const { run, signing, report } = examination;
  const submit = async (fields) => {
    await post(`${path}/send`, { ...fields, report });
    box.close();
  };
  const warnings = [
    signing !== "signed" && h(".notice", "It is not signed, so it goes as unverified."),
    run?.undecided > 0 && h(".notice", `${counted(run.undecided, "visit")} without a verdict will be reported too.`),
    run?.outdated && h(".notice", run.outdated),
    examination.awaits_pictures && h(".notice", "It goes once its new marks have their pictures, as it is by then."),
  ];
  const send = h("button.primary", { autofocus: true }, "Send");
  const box = dialog("Send the report", form(submit, whose(examination), warnings, pacsField(station), send));
}
