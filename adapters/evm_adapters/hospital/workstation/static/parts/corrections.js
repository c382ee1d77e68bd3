// Corrections. Each shows what it will do, and asks, before it changes anything.

import { get, post } from "../api.js";
import { dialog, form, h, leftTo } from "../dom.js";
import { may } from "../session.js";
import { examinationName, patientFacts, patientName } from "../words.js";
import { accessionField, typedWhen, whenFields } from "./add.js";
import { personCard, whoFields } from "./who.js";

const whose = (patient, more) =>
  h("p.who", h("strong", patientName(patient)), [patientFacts(patient), more].filter(Boolean).join(" · "));
const showAgain = () => dispatchEvent(new Event("hashchange"));
const toList = () => (location.hash === "#/examinations" ? showAgain() : (location.hash = "#/examinations"));

/** `about` says whom it concerns, and `after` shows the screen that then fits. */
async function confirm({ title, about, action, path, request, after = showAgain }) {
  const { said: consequences, fingerprint } = await post(path, request);
  const submit = async () => {
    await post(`${path}?shown=${fingerprint}`, request);
    box.close();
    await after();
  };
  const list = consequences.length
    ? h(
        "ul.consequences",
        consequences.map((each) => h("li", each)),
      )
    : h("p", "Nothing else depends on this.");
  const back = h("button", { type: "button", autofocus: true, onclick: () => box.close() }, "Leave it");
  const box = dialog(title, form(submit, about, list, h(".row", h("button.danger", action), back)));
}

/** Asks for what a correction needs. `next` then confirms it. */
function ask(title, fields, next) {
  const submit = async (values) => {
    await next(values);
    box.close();
  };
  const box = dialog(title, form(submit, fields, h("button.primary", "Next")));
}

export function move(examination) {
  const [who, anonymous] = [whoFields({ except: examination.record }), !examination.patient];
  const title = anonymous ? `Identify examination ${examination.id}` : `Move examination ${examination.id}`;
  const from = () => whose(examination.patient, examinationName(examination));
  ask(title, [from(), who.elements, accessionField()], async (values) => {
    const request = { ...(await who.value(values)), accession: values.accession || null };
    await confirm({
      title,
      about: [from(), h("p.muted", "goes to"), who.chosenCard(values)],
      action: anonymous ? "Identify" : "Move",
      path: `examinations/${examination.id}/filing`,
      request,
      after: () => (location.hash.startsWith("#/patient/") ? toPatientOf(examination) : showAgain()),
    });
  });
}

async function toPatientOf({ id }) {
  const address = `#/patient/${(await get(`examinations/${id}`)).record}`;
  location.hash === address ? showAgain() : (location.hash = address);
}

/** An endoscopist gives what is missing. Only an administrator changes what is set. */
function amendable({ patient, dated, sendable }) {
  const mayGive = (missing) => may("administrator") || (missing && may("endoscopist"));
  return { date: mayGive(!dated), accession: Boolean(patient) && mayGive(!sendable) };
}

export const mayAmend = (examination) => Object.values(amendable(examination)).includes(true);

export const mayMove = ({ patient }) => may("administrator") || (!patient && may("endoscopist"));

export function amend(examination) {
  const title = `Set the date or accession number of examination ${examination.id}`;
  const about = () => whose(examination.patient, examinationName(examination));
  const offered = amendable(examination);
  const when = whenFields(examination.dated ? examination.when : "");
  const day = when.querySelector("input").value;
  const fields = [offered.date && when, offered.accession && accessionField(examination.study.accession)];
  ask(title, [about(), fields], (values) => {
    // Only what was changed, since someone else may have changed the other.
    const accession = values.accession === examination.study.accession ? undefined : values.accession;
    const date = typedWhen(values) === day && !examination.date_doubt ? "" : typedWhen(values);
    const changes = [
      date && h("p", "Its date becomes ", h("strong", date.replace("T", " ")), "."),
      accession !== undefined && h("p", "Its accession number becomes ", h("strong", accession || "empty"), "."),
    ];
    const path = `examinations/${examination.id}/filing`;
    return confirm({ title, about: [about(), changes], action: "Save", path, request: { accession, date } });
  });
}

export const remove = (examination, isLast) =>
  confirm({
    title: `Remove examination ${examination.id}`,
    about: whose(examination.patient, examinationName(examination)),
    action: "Remove",
    path: `examinations/${examination.id}/removal`,
    after: isLast ? toList : showAgain,
  });

export const removeObject = (examination, object) =>
  confirm({
    title: `Remove ${object.name}`,
    about: whose(examination.patient, examinationName(examination)),
    action: "Remove",
    path: `objects/${object.id}/removal`,
    after: toList,
  });

export function merge(person) {
  const who = whoFields({ except: person.id, unknown: "The right details" });
  const lead = h("p.muted", "Give the other record of this person, or their right details. That is what stays.");
  ask("Merge two records", [whose(person.patient), lead, who.elements], async (values) =>
    confirmMerge(person, await who.value(values), who.chosenCard(values)),
  );
}

const confirmMerge = (person, request, kept) =>
  confirm({
    title: request.patient ? "Merge two records" : "Correct the patient's details",
    about: [h(".person", personCard(person)), h("p.muted", "is the same person as"), kept],
    action: request.patient ? "Merge" : "Correct",
    path: `patients/${person.id}/merger`,
    request,
    after: toList,
  });

export const erase = (person) =>
  confirm({
    title: "Erase a patient",
    about: h(".person", personCard(person)),
    action: "Erase for good",
    path: `patients/${person.id}/erasure`,
    after: toList,
  });

export function question({ reason, patients: [first, second] }) {
  const same = () => confirmMerge(second, { patient: first.id }, h(".person", personCard(first)));
  const different = () => post(`patients/${first.id}/strangers`, { other: second.id });
  return h(
    ".notice.question",
    h("div", h("strong", "Are these one person? "), reason, " Until you say so, their sites are kept apart."),
    [first, second].map((each) => h(".person", personCard(each))),
    h(
      ".row.for-administrator",
      h("button", { onclick: same }, "One person"),
      h("button", { onclick: different }, "Two people"),
    ),
    leftTo("administrator", "answer this"),
  );
}
