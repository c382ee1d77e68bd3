// Before a live examination: whose it is, which sites to look for, and which feed to read.

import { get, post } from "../api.js";
import { dialog, field, fill, form, h, heading, option } from "../dom.js";
import { patientFacts, patientName } from "../words.js";
import { accessionField, choices, pacsField } from "./add.js";
import { baselineOption, baselinesOf } from "./baselines.js";
import { newestOnly } from "./newest.js";

const SIZES = ["1920x1080", "1280x720", "720x576", "640x480"];
const RATES = [60, 50, 30, 25];

/** Resolves once the examination has started. */
export async function liveSetup(screen) {
  const feeds = await get("live/feeds");
  const patientId = h("input", {
    name: "patient_id",
    maxlength: 64,
    oninput: () => ((scheduled = null), findBaselines()),
  });
  const [accession, baseline, who] = [accessionField(), h("select", { name: "baseline" }), h("p.who")];
  const feed = h(
    "select",
    { name: "feed", required: true, onchange: showFormat },
    feeds.map(({ name }) => option(name)),
  );
  const choose = (name, values) =>
    h(
      "select",
      { name },
      option("", "As the device is set"),
      values.map((value) => option(value)),
    );
  const format = h(".row", field("Size", choose("size", SIZES)), field("Frames a second", choose("rate", RATES)));
  const start = h("button.primary.large", "Start and record");
  let scheduled = null;

  function showFormat() {
    format.hidden = !feeds[feed.selectedIndex]?.device;
  }
  const lookUp = newestOnly(async (id) => {
    const found = await baselinesOf(id);
    if (id !== patientId.value.trim()) return;
    fill(baseline, found.map(baselineOption), option("", "Nothing: only record and mark"));
    if (!id) baseline.value = "";
    const patient = scheduled?.patient ?? found[0]?.patient;
    const unknown = id ? "No earlier examination with sites has this ID." : "Without an ID, the report cannot be sent.";
    fill(who, patient ? [h("strong", patientName(patient)), patientFacts(patient)] : unknown);
    start.disabled = false;
  });
  function findBaselines() {
    start.disabled = true;
    return lookUp(patientId.value.trim());
  }
  function pick(identity) {
    scheduled = identity;
    [patientId.value, accession.control.value] = [identity.patient.id, identity.study.accession];
    return findBaselines();
  }

  const fromWorklist =
    screen.station.pacs.length > 0 &&
    h("button", { type: "button", onclick: () => worklist(screen.station, pick) }, "Worklist");
  const noFeed =
    !feeds.length &&
    "No capture device was found. Connect one, or name a stream under [workstation.feeds] in evm.toml.";
  patientId.value = sessionStorage.getItem("next patient");
  sessionStorage.removeItem("next patient");
  showFormat();
  await findBaselines();
  return new Promise((resolve) => {
    const submit = async (fields) => {
      resolve(await post("live", { ...fields, scheduled, baseline: fields.baseline || null }));
    };
    const fields = [
      h(".row", field("Patient ID", patientId), fromWorklist),
      who,
      field("Look for the sites of", baseline),
      accession,
      field("Feed", feed, noFeed),
      format,
    ];
    fill(
      screen.root,
      h(
        ".page.narrow",
        heading("Live examination", "Take the ID from the patient in the room."),
        h(".card", form(submit, fields, start)),
      ),
    );
    patientId.focus();
  });
}

function worklist(station, pick) {
  const found = h(".choices");
  const choose = (identity) => {
    box.close();
    return pick(identity);
  };
  const search = form(
    async (fields) => fill(found, choices(await post("pacs/worklist", fields), "Choose", choose)),
    h(".row", pacsField(station), h("button", "Ask")),
  );
  const box = dialog("Today's worklist", search, found);
  search.requestSubmit();
}
