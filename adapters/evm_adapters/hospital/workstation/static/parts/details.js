// Entering what an examination found of a site, and of a Barrett's segment.

import { get, put } from "../api.js";
import { badge, dialog, field, form, h } from "../dom.js";
import { date, examinationName } from "../words.js";

const ROWS = [
  ["distance_cm", "clock", "size_mm", "paris"],
  ["organ", "specimen", "histology"],
  ["treatment", "next_surveillance"],
  ["note"],
];
const EXAMPLES = { distance_cm: "cm", clock: "1 to 12", size_mm: "mm", next_surveillance: "6 months, or YYYY-MM-DD" };
/** These hold until an examination gives others. */
const LASTING = ["organ", "distance_cm", "clock"];
const SOON_DAYS = 31;

/**
 * Without a `uid`, it begins at the first site whose histology is awaited, or else at the first that is open.
 * `index` says which of the site's findings; one past the last adds a specimen.
 */
export async function editDetails(examination, uid, onSaved, index) {
  const path = `examinations/${examination.id}`;
  const { sites, labels, choices } = await get(`${path}/details`);
  const awaited = (each) => each.details.specimen && !each.details.histology;
  const site = uid
    ? sites.find((each) => each.uid === uid)
    : (sites.find((each) => each.findings.some(awaited)) ?? sites.find((each) => each.open));
  if (!site) throw new Error("There is no open site to describe. Mark one first.");
  const following = sites.slice(sites.indexOf(site) + 1).find((each) => each.open);
  index ??= Math.max(0, site.findings.findIndex(awaited));
  const finding = site.findings[index] ?? { details: {} };
  const isFurther = index > 0 && !finding.number;

  function input(column) {
    const earlier = LASTING.includes(column) && site.earlier[column];
    const offered = choices[column]?.map((each) => h("option", each));
    const control = h("input", {
      name: column,
      value: finding.details[column],
      placeholder: earlier ? `was ${earlier}` : EXAMPLES[column],
      list: offered && `${column}-choices`,
    });
    return [field(labels[column], control), offered && h("datalist", { id: `${column}-choices` }, offered)];
  }
  let then = null;
  const button = (selector, after, ...label) => h(selector, { onclick: () => (then = after) }, label);
  const open = (other, at) => () => editDetails(examination, other.uid, onSaved, at);
  const save = button("button.primary", null, "Save");
  const next = following && button("button", open(following), "Save and next site ", h("kbd", "Shift+Enter"));
  const further = button("button", open(site, Math.max(index + 1, site.findings.length)), "Save and add a specimen");
  const others = site.findings.map(
    (each, at) => at !== index && button("button.chip", open(site, at), `Go to ${findingName(each.details, at)}`),
  );
  const clear = () => box.querySelectorAll("input").forEach((each) => (each.value = ""));
  const empty = finding.number && h("button.quiet", { type: "button", onclick: clear }, "Clear all");
  const address = `${path}/sites/${site.uid}/${isFurther ? "further-details" : "details"}`;
  const present = async () => {
    const now = (await get(`${path}/details`)).sites.find((each) => each.uid === site.uid)?.findings ?? [];
    return (finding.number ? now.find((each) => each.number === finding.number) : now[0])?.details ?? {};
  };
  const saveChanges = savingChanges(address, finding.details, present, { finding: finding.number });
  async function submit(values) {
    await saveChanges(box, values);
    await onSaved();
    await then?.();
  }
  const rows = ROWS.map((columns) => h(".row", columns.map(input)));
  const which = index > 0 || site.findings.length > 1 ? ` · ${findingName(finding.details, index)}` : "";
  const about = h("p.muted", examinationName(examination), which);
  const box = dialog(site.name, form(submit, about, rows, h(".row", save, next, further, empty, others)));
  box.classList.add("details");
  box.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !event.shiftKey) return;
    event.preventDefault();
    (next || save).click();
  });
  box.querySelector(`[name=${isFurther ? "specimen" : awaited(finding) ? "histology" : "distance_cm"}]`).select();
}

const findingName = ({ specimen }, index) => (specimen ? `specimen ${specimen}` : `finding ${index + 1}`);

export const editExtent = (examination, onSaved) =>
  editOfExamination(examination, "Barrett's segment", "extent", "extent", onSaved, (input) => [
    field("Prague class", input("prague", "Such as C2M5")),
    field("Junction", input("junction_cm", "cm"), "From the incisors to the top of the gastric folds."),
  ]);

export const editSurveillance = (examination, onSaved) =>
  editOfExamination(examination, "The patient's next surveillance", "patient", "surveillance", onSaved, (input) =>
    field(
      "Next surveillance",
      input("next_surveillance", EXAMPLES.next_surveillance),
      "An interval counts from this examination. A site may have a date of its own too.",
    ),
  );

async function editOfExamination(examination, title, part, address, onSaved, fields) {
  const path = `examinations/${examination.id}`;
  const present = async () => (await get(`${path}/details`))[part];
  const shown = await present();
  const input = (name, placeholder) => h("input", { name, value: shown[name], placeholder });
  const saveChanges = savingChanges(`${path}/${address}`, shown, present);
  const submit = (values) => saveChanges(box, values).then(onSaved);
  const about = h("p.muted", examinationName(examination));
  const box = dialog(title, form(submit, about, fields(input), h("button.primary", "Save")));
}

/**
 * Gives a function that saves what differs from `shown`, and closes the dialog. A refusal puts the cursor in its field.
 * Once it has told of someone else's change, typing again replaces that. A second Enter alone does not.
 */
function savingChanges(path, shown, present, more) {
  const seen = { ...shown };
  return async (box, typed) => {
    const changed = Object.keys(typed).filter((column) => typed[column] !== (shown[column] ?? ""));
    // A result belongs to the specimen whose number was shown with it.
    const watched = changed.includes("histology") && shown.specimen ? [...changed, "specimen"] : changed;
    const pick = (from, columns) => Object.fromEntries(columns.map((column) => [column, from[column] ?? ""]));
    try {
      await put(path, { values: pick(typed, changed), before: pick(seen, watched), ...more });
    } catch (error) {
      const wrong = [...box.querySelectorAll("input")].find((each) => each.name === error.field);
      if (wrong && error.status === 409) {
        const theirs = (await present())[error.field] ?? "";
        if (!changed.includes(error.field)) wrong.value = shown[error.field] = theirs;
        box.addEventListener("input", () => (seen[error.field] = theirs), { once: true });
      }
      setTimeout(() => wrong?.select());
      throw error;
    }
    box.close();
  };
}

/** What one examination found, in a few short lines for each finding. */
export const detailLines = (findings = []) => findings.map((each) => h(".finding", findingLines(each)));

function findingLines(details) {
  const { organ, distance_cm, clock, size_mm, paris, specimen, histology, treatment, note } = details;
  const line = (...parts) => parts.some(Boolean) && h("small", h("bdi", parts.filter(Boolean).join(", ")));
  return [
    specimen && line(`Specimen ${specimen}`),
    histology ? h("strong", h("bdi", histology)) : specimen && h("em", "Histology awaited"),
    treatment && line(`Treatment: ${treatment}`),
    line(distance_cm, clock, size_mm, paris, organ),
    line(note),
    details.next_surveillance && line(`Next surveillance ${date(details.next_surveillance.replaceAll("-", ""))}`),
  ];
}

/** Both dates are YYYY-MM-DD. */
export function dueBadge(due, today) {
  const days = (Date.parse(due) - Date.parse(today)) / 86_400_000;
  const day = date(due.replaceAll("-", ""));
  return days < 0 ? badge("bad", `Overdue since ${day}`) : badge(days <= SOON_DAYS ? "warn" : "plain", `Due ${day}`);
}
