// What was entered for a patient and has since been changed or deleted. Each entry can be restored.

import { get, post } from "../api.js";
import { dialog, fill, h } from "../dom.js";
import { moment } from "../words.js";

/**
 * @typedef {object} Version
 * @property {string} kind
 * @property {number} id
 * @property {number | null} examination
 * @property {string | null} site
 * @property {string} words
 * @property {number} superseded
 * @property {string} superseded_by
 */

/**
 * @param {number} patient
 * @param {() => unknown} onRestored
 */
export async function showSuperseded(patient, onRestored) {
  const path = `patients/${patient}/superseded`;
  const [list, news] = [h(".superseded"), h("p", { role: "status" })];

  /** @param {Version} version */
  async function restore(version) {
    try {
      await post(`${path}/${version.kind}/${version.id}/restoration`);
      news.textContent = `Restored: ${version.words}`;
    } catch (error) {
      news.textContent = error instanceof Error ? error.message : String(error);
    }
    await draw();
    await onRestored();
  }
  async function draw() {
    /** @type {Version[]} */
    const versions = await get(path);
    const rows = versions.map((each) => row(each, () => restore(each)));
    fill(list, rows.length ? rows : h("p.muted", "Nothing has been changed or deleted."));
  }
  await draw();
  const lead = "These were changed or deleted. If you restore one, the entry that it replaces is listed here instead.";
  dialog("Earlier entries", h("p.muted", lead), news, list).classList.add("details");
}

/**
 * @param {Version} version
 * @param {() => unknown} restore
 */
function row({ examination, site, words, superseded, superseded_by }, restore) {
  const where = [site, examination && `examination ${examination}`].filter(Boolean).join(", ");
  // The list moves under the pointer, so the second click of a double click would hit another entry.
  const onclick = (/** @type {MouseEvent} */ event) => event.detail > 1 || restore();
  return h(
    ".row.spread",
    h("div", h("bdi", words), h("small", h("bdi", where), ` · superseded ${moment(superseded)} by ${superseded_by}`)),
    h("button.for-endoscopist", { onclick }, "Restore"),
  );
}
