// The workspace's examinations, by patient.

import { get } from "../api.js";
import { badge, empty, fill, h, heading, onChange } from "../dom.js";
import { addFile, addFromPacs, identify } from "../parts/add.js";
import { problems, progress } from "../parts/progress.js";
import { counted, date, patientFacts, patientName } from "../words.js";

const ORIGINS = { received: "From the PACS", added: "From a file", live: "Recorded live" };

export default async function examinations(screen) {
  const { station } = screen;
  const list = h(".patients");
  const search = h("input", { type: "search", placeholder: "Name, ID or accession", "aria-label": "Find a patient" });
  const fromFile = h("button.primary", { onclick: () => addFile(station) }, "Add a file");
  const fromPacs = station.pacs.length > 0 && h("button", { onclick: () => addFromPacs(station) }, "Add from the PACS");
  fill(screen.root, h(".page", heading("Examinations", null, search, fromPacs, fromFile), list));

  const draw = onChange(({ patients, more, wanted }) => {
    const nothing = wanted
      ? empty("No patient matches")
      : empty("No examinations yet", h("p", "Add a recording, or go to Live and record one."));
    const cards = patients.map(patientCard);
    fill(
      list,
      cards.length ? cards : nothing,
      more > 0 && h("p.muted", `Search to see ${counted(more, "more patient")}.`),
    );
  });
  async function refresh() {
    const wanted = search.value;
    const found = await get(`examinations?${new URLSearchParams({ search: wanted })}`);
    if (wanted === search.value) draw({ ...found, wanted });
  }
  search.addEventListener("input", refresh);
  screen.bind([
    [["/"], "Find", () => search.focus()],
    [["F"], "Add a file", () => fromFile.click()],
    ...(fromPacs ? [[["P"], "Add from the PACS", () => fromPacs.click()]] : []),
  ]);
  await screen.poll(refresh);
}

function patientCard(group) {
  const { patient } = group.find((each) => each.patient?.name) ?? group[0];
  const name = h("button", { "data-key": `identify ${group[0].id}`, onclick: () => identify(group[0]) }, "Identify");
  const onclick = () => sessionStorage.setItem("next patient", patient.id);
  const goLive = h("a.button", { href: "#/live", "data-key": `live ${group[0].id}`, onclick }, "New live examination");
  return h(
    "section.card.patient",
    h(".row", h("h2", patientName(patient)), h("span.muted", patientFacts(patient)), patient ? goLive : name),
    group.map((examination) => [row(examination), problems(examination)]),
  );
}

function row(examination) {
  const { id, study, indexed, frames, sites } = examination;
  const facts = [
    `Examination ${id}`,
    study.description || ORIGINS[examination.origin],
    study.accession,
    indexed && counted(frames, "frame"),
  ];
  const link = (step) => h("a.button", { href: `#/${step.toLowerCase()}/${id}`, "data-key": `${step} ${id}` }, step);
  return h(
    ".examination",
    { "data-examination": id },
    h("div", h("strong", date(examination.when)), h("small", facts.filter(Boolean).join(" · "))),
    h(".row", progress(examination), sites > 0 && badge("plain", counted(sites, "site")), outcome(examination)),
    h(".row", ["Review", "Mark", "Finish"].map(link)),
  );
}

function outcome({ run, sent }) {
  if (!run) return null;
  const verdicts = run.undecided
    ? badge("warn", `${counted(run.undecided, "visit")} to decide`)
    : sent && badge("good", "Sent");
  return [badge("plain", `${run.seen} of ${run.sites} seen`), verdicts];
}
