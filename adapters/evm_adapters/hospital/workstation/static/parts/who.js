// Whose an examination is. A typed ID is never enough: the patients who have it are shown, and one is chosen.

import { get } from "../api.js";
import { field, fill, h } from "../dom.js";
import { counted, date, patientFacts, patientName } from "../words.js";
import { newestOnly } from "./newest.js";

export function personFacts({ examination_count, last, open_sites }) {
  return `${counted(examination_count, "examination")}, the last on ${date(last)} · ${counted(open_sites, "open site")}`;
}

export const personCard = (person) =>
  h(
    "div",
    h("strong", patientName(person.patient)),
    [person.patient, ...person.other_identifiers].map((each) => h("small", patientFacts(each))),
    h("small", personFacts(person)),
  );

/**
 * `withoutId` says what happens with no ID. `unidentified` then also offers the patients who have none.
 * `except` is a patient who is not offered, and `beside` stands next to the ID. `unknown` names the details that are typed.
 */
export function whoFields({ withoutId, unidentified = false, except = null, beside = null, unknown = "A new patient" } = {}) {
  const id = h("input", { name: "patient_id", maxlength: 64, required: !withoutId, oninput: () => lookUp(null) });
  const found = h(".people", { role: "radiogroup", "aria-label": "Patient" });
  const details = h(
    ".row",
    field("Name", h("input", { name: "name", maxlength: 64, placeholder: "Family, Given" })),
    field("Birth date", h("input", { name: "birth_date", type: "date" })),
  );
  let [stated, asked] = [null, Promise.resolve()];

  const choice = (value, checked, ...content) =>
    h("label.person", h("input", { type: "radio", name: "who", value, checked, required: true }), content);
  const chosen = () => found.querySelector(":checked")?.value;
  const showDetails = () => (details.hidden = !id.value.trim() || Boolean(stated) || chosen() !== "new");

  const draw = newestOnly(async ({ typed, preferred }) => {
    const wanted = typed || unidentified;
    const all = wanted ? await get(`patients?${new URLSearchParams({ patient_id: typed })}`) : [];
    if (typed !== id.value.trim()) return;
    const people = all.filter((each) => each.id !== except && (!stated || mayBe(each, stated)));
    const sure = preferred ?? people.find((each) => people.length === 1 && stated && surelyIs(each, stated))?.id;
    const someoneElse = typed
      ? h(
          "div",
          h("strong", people.length ? "Someone else" : unknown),
          stated && h("small", `${patientName(stated)} · ${patientFacts(stated)}`),
        )
      : h("small", withoutId ?? "Give the ID.");
    fill(
      found,
      people.map((each) => choice(each.id, each.id === sure, personCard(each))),
      (typed || withoutId) && choice("new", !people.length || !(typed || sure), someoneElse),
    );
    showDetails();
  });
  function lookUp(identity, preferred) {
    stated = identity;
    fill(found);
    showDetails();
    const turn = draw({ typed: id.value.trim(), preferred });
    asked = Promise.allSettled([asked, turn]);
    return turn;
  }
  found.addEventListener("change", showDetails);
  lookUp(null);
  return {
    id,
    elements: [h(".row", field("Patient ID", id), beside), found, details],
    /** `identity` is who a worklist says that it is; `patient` is a number that has been chosen already. */
    show(patientId, { identity = null, patient } = {}) {
      id.value = patientId;
      return lookUp(identity, patient);
    },
    /** Chooses the patient who alone has the typed ID, unless there is a choice already. True if it did. */
    async chooseSole() {
      await asked;
      const [sole, ...others] = found.querySelectorAll("input:not([value=new])");
      if (!sole || others.length || chosen()) return false;
      sole.click();
      return true;
    },
    /** The choice, to be shown again before a correction. */
    chosenCard({ name, birth_date }) {
      if (chosen() !== "new") return h(".person", found.querySelector(":checked + div").cloneNode(true));
      const facts = [unknown, `ID ${id.value}`, birth_date && `born ${date(birth_date.replaceAll("-", ""))}`];
      return h(
        ".person",
        h("div", h("strong", name || `Patient ${id.value}`), h("small", facts.filter(Boolean).join(" · "))),
      );
    },
    /** What a request says of the patient. A scanner's Enter may come before the answer to its ID. */
    async value({ name, birth_date }) {
      await asked;
      if (!chosen()) throw new Error("Choose the patient by name.");
      if (chosen() !== "new") return { patient: Number(chosen()) };
      const others = found.children.length > 1 || except !== null;
      return { patient_id: id.value, name, birth_date, new: others };
    },
  };
}

const sameOrUnknown = (one, other) => !one || !other || one === other;
const identifiers = (person, stated) =>
  [person.patient, ...person.other_identifiers].filter(
    (each) => each.id === stated.id && sameOrUnknown(each.birth_date, stated.birth_date),
  );
const mayBe = (person, stated) => identifiers(person, stated).some((each) => sameOrUnknown(each.issuer, stated.issuer));
const surelyIs = (person, stated) =>
  identifiers(person, stated).some((each) => !each.typed && each.issuer === stated.issuer);
