// The examinations whose sites can be looked for.

import { get } from "../api.js";
import { option } from "../dom.js";
import { counted, examinationName } from "../words.js";

export const baselinesOf = (patientId) => get(`baselines?${new URLSearchParams({ patient_id: patientId })}`);

export function baselineOption(baseline) {
  const holds = baseline.linked ? "first run, linked to the earlier sites" : counted(baseline.sites, "site");
  return option(baseline.id, `${examinationName(baseline)}: ${holds}`);
}
