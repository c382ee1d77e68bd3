// The report as a document: reading, printing, saving and signing it, and the versions that stand.

import { download, post, request } from "../api.js";
import { badge, dialog, empty, field, form, h } from "../dom.js";
import { session } from "../session.js";
import { counted, moment, patientFacts, patientName } from "../words.js";

const signedBy = ({ name, time }) => ["Signed by ", h("bdi", name), `, ${moment(Date.parse(time) / 1000)}`];

export const whose = ({ patient, study }) =>
  h(
    "p.who",
    h("strong", patientName(patient)),
    patientFacts(patient),
    study.accession && ` · accession ${study.accession}`,
  );

/** Shows a report's PDF beside what `beside` gives, which is called with the function that closes the dialog. */
async function showDocument(title, examination, report, beside) {
  const path = `examinations/${examination.id}/reports/${report}/report.pdf`;
  const pdf = await (await request(path)).blob();
  const address = URL.createObjectURL(pdf);
  const frame = h("iframe", { title: "The report as a PDF", src: `${address}#navpanes=0&view=FitH` });
  const kept = examination.standing_reports.find(({ id }) => id === report);
  const name = `examination-${examination.id}-${kept?.withdrawn ? "WITHDRAWN-" : ""}report.pdf`;
  const tools = h(
    ".row",
    h("button", { onclick: () => download(path, name) }, "Save PDF"),
    h("button", { onclick: () => frame.contentWindow.print() }, "Print"),
  );
  const none = empty("This report has no PDF", h("p", "An older evm wrote it. Its next version will have one."));
  const why = kept?.withdrawn;
  const withdrawn = why && h(".notice", badge("bad", "Withdrawn"), h("span", `It no longer holds. ${why}`));
  const side = h("aside", withdrawn, why && h("small", "Its examination is now filed under:"), whose(examination), pdf.size > 0 && tools, beside?.(() => box.close()));
  const box = dialog(title, h(".document", pdf.size ? frame : none, side));
  box.addEventListener("close", () => URL.revokeObjectURL(address));
  box.querySelector("[autofocus]")?.focus();
}

export const readDocument = (examination, report = examination.report) =>
  showDocument("The report", examination, report);

/** Without a provider nobody is signed in, and the signer types a name. */
export function askToSign(examination, hasPacs) {
  const { person } = session;
  const { id, report, run, sendable } = examination;
  const warnings = [
    run?.outdated && h(".notice", run.outdated),
    hasPacs &&
      !sendable &&
      h(".notice", "It has no accession number, so it cannot be sent. Giving one later means signing again."),
  ];
  const signer = person
    ? h("p", "You sign as ", h("strong", h("bdi", person.name)), ".")
    : field("Your name", h("input", { name: "name", required: true, maxlength: 64, dir: "auto", autofocus: true }));
  const meaning = h("p.muted", "Your signature says that you have read this report, and answer for it.");
  return showDocument("Sign the report", examination, report, (close) => {
    const submit = async (fields) => {
      await post(`examinations/${id}/reports/${report}/signature`, fields);
      close();
    };
    return form(submit, warnings, signer, meaning, h("button.primary", "Sign"));
  });
}

/** Why it cannot be signed yet, if there is a reason. */
export function hindrance({ patient, run, awaits_pictures }) {
  if (!patient) return "Signing needs the patient to be identified.";
  if (run?.undecided > 0) return `Signing needs a verdict on ${counted(run.undecided, "more visit")}.`;
  return awaits_pictures && "Signing waits for the picture of a new mark.";
}

/** Who signed the current report, and a line for each earlier one that stands. */
export function signatures(examination) {
  const { signing, standing_reports: standing, report: current } = examination;
  const earlier = standing.filter(({ id }) => id !== current).reverse();
  return [
    h(
      ".row",
      signing === "signed" && badge("good", h("span", signedBy(standing.find(({ id }) => id === current).signature))),
      signing === "changed" && badge("warn", "Changed since signed"),
      signing === "unsigned" && badge("plain", "Not signed"),
      signing !== "signed" && h("small", hindrance(examination)),
    ),
    earlier.map((each) => keptLine(examination, each)),
  ];
}

export const withdrawnReports = (examination) =>
  examination.standing_reports.filter((each) => each.withdrawn).map((each) => keptLine(examination, each));

function keptLine(examination, { id, created, signature, withdrawn }) {
  const read = h("button.chip", { "data-key": `read ${id}`, onclick: () => readDocument(examination, id) }, "Read");
  const what = signature ? signedBy(signature) : `Unsigned, ${moment(created)}`;
  return h(".row", h("small", withdrawn ? "Withdrawn: " : "Replaced: ", what, withdrawn && `. ${withdrawn}`), read);
}
