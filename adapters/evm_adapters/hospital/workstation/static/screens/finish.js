// A verdict on each visit, the report, and sending it.

import { download, get, post, put, request } from "../api.js";
import { badge, dialog, empty, field, fill, form, h, heading, onChange } from "../dom.js";
import { identify, pacsField } from "../parts/add.js";
import { baselineOption, baselinesOf } from "../parts/baselines.js";
import { follow, problems, progress } from "../parts/progress.js";
import { reportFrame } from "../parts/report.js";
import { figure } from "../parts/stage.js";
import { clock, counted, patientFacts, patientName, percent } from "../words.js";

export default async function finish(screen) {
  const path = `examinations/${screen.id}`;
  const [visits, report, actions, trouble] = [h(".visits"), h(".fit"), h(".row.spread"), h("div")];
  const drawVisits = onChange(async () => {
    fill(
      visits,
      (await get(`${path}/visits`)).map((site) => siteSection(path, site)),
    );
    visits.querySelector(".visit")?.focus({ preventScroll: true });
  });
  const drawReport = onChange(async (id) => {
    const page = id && (await (await request(`${path}/report.html`)).text());
    fill(report, page ? reportFrame(page, "Report") : empty("The report is being written"));
  });
  const lead = "Accept a visit if both pictures show the same spot. A rejected visit is not reported as a finding.";
  const page = h(".split.finish", h(".scroll", heading("Visits", lead), visits), h("aside", actions, trouble, report));

  const focused = () => document.activeElement.closest(".visit");
  function move(by) {
    const cards = [...visits.querySelectorAll(".visit")];
    cards[Math.max(0, cards.indexOf(focused()) + by)]?.focus();
  }
  function decide(button) {
    focused()?.querySelector(`${button}[aria-pressed=false]`)?.click();
    move(1);
  }
  screen.bind([
    [["ArrowUp", "ArrowDown"], "Visit", (key) => move(key === "ArrowUp" ? -1 : 1)],
    [["A"], "Accept", () => decide(".accept")],
    [["R"], "Reject", () => decide(".reject")],
    [["S"], screen.station.pacs.length > 0 && "Send", () => actions.querySelector(".primary")?.click()],
  ]);
  await follow(screen, async (examination) => {
    if (!examination.run) {
      const next = progress(examination) ?? (await retargetForm(path, examination));
      return fill(screen.root, empty("No visits to decide yet", next, problems(examination)));
    }
    if (!page.isConnected) fill(screen.root, page);
    fill(actions, h(".row", h("h1", "Report"), reportState(examination)), h(".row", reportActions(path, screen)));
    fill(trouble, problems(examination));
    await drawVisits(examination.run.created);
    await drawReport(examination.report);
  });
}

async function retargetForm(path, { id, patient }) {
  const others = (await baselinesOf(patient?.id ?? "")).filter((each) => each.id !== id);
  if (!others.length)
    return h("p", "This patient has no other examination with sites. The sites marked in this one serve the next.");
  const choice = field("Look for the sites of", h("select", { name: "baseline" }, others.map(baselineOption)));
  return form((fields) => post(`${path}/retarget`, fields), choice, h("button.primary", "Re-target"));
}

const reportState = (examination) =>
  progress(examination) ??
  (examination.sent ? badge("good", `Sent to ${examination.sent}`) : badge("plain", "Not sent"));

function reportActions(path, screen) {
  const { examination, station } = screen;
  const stale = !examination.report || examination.jobs.some((job) => ["retarget", "report"].includes(job.kind));
  const save = () => download(`${path}/report.dcm`, `examination-${screen.id}-report.dcm`);
  const next = examination.sendable
    ? h("button.primary", { "data-key": "send", onclick: () => askToSend(path, station) }, "Send to the PACS")
    : h("button.primary", { "data-key": "send", onclick: () => identify(examination) }, "Identify, to send");
  return [
    h("button", { "data-key": "save", disabled: stale, onclick: save }, "Save DICOM"),
    station.pacs.length > 0 && next,
  ];
}

async function askToSend(path, station) {
  const { patient, study, run } = await get(path);
  const submit = async (fields) => {
    await post(`${path}/send`, fields);
    box.close();
  };
  const who = h(
    "p.who",
    h("strong", patientName(patient)),
    patientFacts(patient),
    study.accession && ` · accession ${study.accession}`,
  );
  const undecided =
    run.undecided > 0 && h(".notice", `${counted(run.undecided, "visit")} without a verdict will be reported too.`);
  const box = dialog(
    "Send the report",
    form(submit, who, undecided, pacsField(station), h("button.primary", { autofocus: true }, "Send")),
  );
}

function siteSection(path, site) {
  const state = !site.looked_for
    ? "Not looked for"
    : site.visits.length
      ? counted(site.visits.length, "visit")
      : "Not seen";
  return h(
    "section",
    h(".row", h("h2", site.name), badge("plain", state)),
    site.visits.map((visit) => visitCard(path, site, visit)),
  );
}

function visitCard(path, site, visit) {
  const buttons = [true, false].map((verdict) =>
    h(
      `button.${verdict ? "accept" : "reject"}`,
      { onclick: () => decide(visit.accepted === verdict ? null : verdict) },
      verdict ? "Accept" : "Reject",
    ),
  );
  const address = `${path}/sites/${site.tracking_uid}`;
  const facts = h(
    "div",
    h("strong", `${clock(visit.start_time)} to ${clock(visit.end_time)}`),
    h("small", counted(visit.sightings, "sighting")),
    h("small", `Confidence ${percent(visit.confidence)}`),
    visit.x == null && h("small", "The scene only"),
  );
  const pictures = [
    figure(`${address}/view`, "Then"),
    figure(`${address}/visits/${visit.first_frame}`, `Now, frame ${visit.best_frame}`),
  ];
  const card = h(
    ".card.visit",
    { tabindex: 0, role: "group", "aria-label": `Visit to ${site.name}` },
    pictures,
    h(".verdict", facts, buttons),
  );
  function show() {
    [buttons[0].ariaPressed, buttons[1].ariaPressed] = [visit.accepted === true, visit.accepted === false];
    card.classList.toggle("rejected", visit.accepted === false);
  }
  async function decide(accepted) {
    await put(`${address}/visits/${visit.first_frame}`, { accepted });
    visit.accepted = accepted;
    show();
  }
  show();
  return card;
}
