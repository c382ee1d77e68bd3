// Who is due for surveillance, the earliest first.

import { get } from "../api.js";
import { badge, empty, fill, h, heading } from "../dom.js";
import { dueBadge } from "../parts/details.js";
import { pager } from "../parts/pager.js";
import { counted, date, patientFacts, patientName } from "../words.js";

export default async function due(screen) {
  async function show(page) {
    const found = await get(`due?page=${page}`);
    const cards = found.patients.map((each) => patientCard(each, found.today));
    const none = empty("Nobody has a date", h("p", "Give one as “Next surveillance”, for a patient or for a site."));
    const top = heading("Who is due", cards.length > 0 && `${counted(found.due_now, "patient")} due by today`);
    const list = h(".patients", cards.length ? cards : none, pager(found, show, ["Earlier", "Later"]));
    fill(screen.root, h(".page", top, list));
  }
  await show(1);
}

function patientCard({ id, patient, dates }, today) {
  const row = ({ name, closed, caption, due, given, settled }) =>
    h(
      ".examination",
      h("div", h("strong", h("bdi", name ?? "The patient"), closed && " (closed)"), h("small", h("bdi", caption))),
      h("small", settled ? `Examined on ${date(settled)}, as was due` : `Given at the examination of ${date(given)}`),
      settled ? badge("warn", "No next date") : dueBadge(due, today),
    );
  const name = h("h2", h("a", { href: `#/patient/${id}` }, patientName(patient)));
  const open = h(".row", h("a.button", { href: `#/patient/${id}` }, "Sites and history"));
  return h("section.card.patient", h(".row", name, h("span.muted", patientFacts(patient)), open), dates.map(row));
}
