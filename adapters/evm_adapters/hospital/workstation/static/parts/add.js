// The dialogs that bring examinations in, and give them their patient.

import { post, upload } from "../api.js";
import { dialog, field, fill, form, h, option } from "../dom.js";
import { date, patientFacts, patientName } from "../words.js";

const patientField = (hint, value) =>
  field("Patient ID", h("input", { name: "patient_id", maxlength: 64, value }), hint);
export const accessionField = (value) =>
  field(
    "Accession number",
    h("input", { name: "accession", maxlength: 16, value }),
    "Needed to send a report to the PACS.",
  );
export const pacsField = (station) =>
  field(
    "PACS",
    h(
      "select",
      { name: "pacs" },
      station.pacs.map((name) => option(name)),
    ),
  );

export function checkSize(file, station) {
  if (file.size > station.max_upload_mb * 2 ** 20)
    throw new Error(`The limit for an upload is ${station.max_upload_mb} MB.`);
}

export function addFile(station) {
  const submit = async ({ file, ...fields }) => {
    checkSize(file, station);
    await upload("examinations", file, fields);
    box.close();
  };
  const box = dialog(
    "Add an examination from a file",
    form(
      submit,
      field("Video, still or DICOM file", h("input", { type: "file", name: "file", required: true })),
      patientField("For a file that names no patient."),
      accessionField(),
      h("button.primary", "Add"),
    ),
  );
}

export function identify(examination) {
  const submit = async (fields) => {
    await post(`examinations/${examination.id}/identity`, fields);
    box.close();
    dispatchEvent(new Event("hashchange"));
  };
  const fields = [
    patientField("It cannot be changed afterwards.", examination.patient?.id),
    accessionField(examination.study.accession),
  ];
  const box = dialog(`Identify examination ${examination.id}`, form(submit, fields, h("button.primary", "Save")));
}

/** Studies or worklist entries, each with one button. */
export function choices(identities, action, choose) {
  const choice = ({ patient, study }, index) => {
    const facts = [date(study.date), study.description, study.accession].filter(Boolean).join(" · ");
    const text = h("div", h("strong", patientName(patient)), h("small", patientFacts(patient)), h("small", facts));
    return form(() => choose(identities[index]), h(".choice", text, h("button", action)));
  };
  return identities.length ? identities.map(choice) : h("p.muted", "Nothing was found.");
}

export function addFromPacs(station) {
  const found = h(".choices");
  const search = async (fields) => {
    const fetchStudy = async ({ study }) => {
      await post("pacs/fetch", { pacs: fields.pacs, study_uid: study.uid });
      box.close();
    };
    fill(found, choices(await post("pacs/studies", fields), "Add", fetchStudy));
  };
  const fields = [
    patientField(),
    field("Or accession number", h("input", { name: "accession", maxlength: 16 })),
    pacsField(station),
  ];
  const box = dialog(
    "Add an examination from the PACS",
    form(search, h(".row", fields), h("button.primary", "Search")),
    found,
  );
}
