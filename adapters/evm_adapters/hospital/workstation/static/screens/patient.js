// One patient's record: the examinations in order, and each site through them.

import { get, post, put } from "../api.js";
import { badge, confirmThen, dialog, field, fill, form, h, heading, keeping, onChange, option } from "../dom.js";
import { addFile } from "../parts/add.js";
import { chart } from "../parts/chart.js";
import { amend, erase, mayAmend, mayMove, merge, move, question, remove } from "../parts/corrections.js";
import { detailLines, dueBadge, editDetails, editExtent, editSurveillance } from "../parts/details.js";
import { goLive } from "../parts/live-setup.js";
import { pager } from "../parts/pager.js";
import { problems, progress } from "../parts/progress.js";
import { withdrawnReports } from "../parts/signing.js";
import { enlargeable, ringSwitch } from "../parts/stage.js";
import { deliveries, examinationFacts, outcome, stepLinks } from "../parts/standing.js";
import { showSuperseded } from "../parts/superseded.js";
import { may } from "../session.js";
import { date, examinationDate, patientFacts } from "../words.js";

const STATES = {
  marked: ["good", "Marked"],
  accepted: ["good", "accepted"],
  "accepted earlier": ["good", "Accepted"],
  linked: ["good", "Linked"],
  undecided: ["warn", "to decide"],
  rejected: ["plain", "Visits rejected", "What the software proposed was not this site."],
  "not seen": ["plain", "Not seen", "This does not mean that it is gone."],
  "not looked for": ["warn", "Not looked for"],
  waiting: ["busy", "Not looked for yet"],
  closed: ["plain", "Closed"],
  unmarked: ["warn", "No mark", "Mark it, so that it can be looked for. A deleted mark is under “Earlier entries”."],
};

export default async function patient(screen) {
  const [top, table, list] = [h(".patients"), h(".history"), h(".patients")];
  const [kept, rings] = [keeping(), ringSwitch(screen)];
  let [page, newest] = [1, null];
  const turn = (to) => {
    page = to;
    return refresh();
  };
  const draw = onChange((record) => {
    newest = record.examinations.at(-1);
    screen.showPatient(
      record.patient,
      record.other_identifiers.map((each) => `also ${patientFacts(each)}`).join(" · "),
    );
    const add = h("button.for-endoscopist.for-administrator", { "data-key": "add", onclick: () => addFile(screen.station, record) }, "Add a file");
    const earlier = h("button", { "data-key": "earlier", onclick: () => showSuperseded(record.id, refresh) }, "Earlier entries");
    const title = heading("Sites", null, pager(record, turn), rings, earlier, add, goLive(record));
    fill(top, title, record.questions.map(question), surveillance(record, refresh), record.chart && chart(record.chart));
    const scrolled = table.isConnected && table.scrollLeft;
    // Entries out of view have no layout yet, so rows keep their heights. Otherwise the page would jump.
    const rows = () => [...table.querySelectorAll("tbody tr")];
    const heights = new Map(rows().map((row) => [row.dataset.site, row.offsetHeight]));
    fill(table, record.sites.length ? sitesTable(record, kept, refresh) : noSites());
    for (const row of rows()) row.style.height = `${heights.get(row.dataset.site) ?? 0}px`;
    table.scrollLeft = scrolled || table.scrollWidth;
    const whole = [
      h("button.for-administrator", { "data-key": "merge", onclick: () => merge(record) }, "Same person as…"),
      h("button.for-administrator", { "data-key": "erase", onclick: () => erase(record) }, "Erase this patient…"),
    ];
    const cards = record.examinations.map((each) => examinationCard(each, record, refresh));
    fill(list, heading("Examinations", null, whole), cards);
  });
  const refresh = async () => draw(await get(`patients/${screen.patient}?page=${page}`));
  fill(screen.root, h(".page.record", top, table, list));
  await screen.poll(refresh);
  if (!may("endoscopist")) return;
  screen.bind([
    [["I"], "Details of the last examination", () => editDetails(newest, null, refresh)],
    [["B"], "Barrett's", () => editExtent(newest, refresh)],
  ]);
}

/** The dates that no open site's row shows. */
function surveillance({ dates, today, examinations, page }, refresh) {
  const give = page === 1 && h("button.chip.for-endoscopist", { "data-key": "due", onclick: () => editSurveillance(examinations.at(-1), refresh) }, "Next surveillance…");
  const shown = ({ name, due, settled }) =>
    settled
      ? [badge("warn", "No next date"), h("small", name && [h("bdi", name), ": "], `settled on ${date(settled)}`)]
      : [dueBadge(due, today), h("small", name ? ["For the closed site ", h("bdi", name)] : "For the patient")];
  return h(".row", dates.filter((each) => each.settled || each.closed || !each.name).map(shown), give);
}

const noSites = () => h("p.muted", "No site has been marked yet. Press Mark beside an examination.");

function sitesTable(record, kept, refresh) {
  const edit = (label, name, onclick) =>
    h("button.chip.for-endoscopist", { "data-key": name, "aria-label": name, onclick }, label);
  const column = (each) =>
    h(
      "th",
      { scope: "col" },
      h(
        ".row",
        examinationDate(each),
        edit("Barrett's", `Barrett's segment in examination ${each.id}`, () => editExtent(each, refresh)),
      ),
      h("small", [`Examination ${each.id}`, record.extents[each.id]].filter(Boolean).join(" · ")),
    );
  function entry(site, standing, examination) {
    const [picture, state] = cell(site, standing, examination, kept);
    const describe = () => editDetails(examination, site.uid, refresh);
    const button = edit("Details", `Details of ${site.name} in examination ${examination.id}`, describe);
    const clip = site.clips.includes(examination.id) && h("a", { href: `#/atlas/${examination.id}/${site.uid}` }, "Endomicroscopy");
    return h(".entry", picture, h(".found", state, detailLines(site.details[examination.id]), clip, button));
  }
  const row = (site) =>
    h(
      `tr${site.closed_because ? ".closed" : ""}`,
      { "data-site": site.name },
      siteHead(record, site, refresh),
      site.cells.map((each, index) => h("td", each && entry(site, each, record.examinations[index]))),
    );
  return h("table", h("thead", h("tr", h("td"), record.examinations.map(column))), h("tbody", record.sites.map(row)));
}

function cell(site, { state, result, picture, frame }, examination, kept) {
  const [kind, standing, why] = STATES[state];
  const words = result ? `${result}, ${standing}` : standing;
  const path = `examinations/${examination.id}`;
  const caption = `${site.name}, ${examinationDate(examination)}`;
  // A run's or a mark's picture changes only with the examination's work.
  const key = `${path}/${picture} ${examination.jobs.length > 0}`;
  const shown = picture ? kept(key, () => enlargeable(`${path}/${picture}`, caption)) : h(".absent", why);
  const takeBack = () =>
    confirmThen("Take back this verdict?", "No run of this examination holds the visit any more.", "Take back", () =>
      put(`${path}/sites/${site.uid}/visits/${frame}`, { accepted: null }),
    );
  if (state === "accepted earlier") {
    return [shown, h("button.bare", { disabled: !may("endoscopist"), onclick: takeBack }, badge(kind, words))];
  }
  const step = { marked: "mark", linked: "review" }[state] ?? "finish";
  return [shown, h("a.bare", { href: `#/${step}/${examination.id}` }, badge(kind, words))];
}

function siteHead(record, site, refresh) {
  const act = (what, request, uid = site.uid) =>
    post(`patients/${record.id}/sites/${uid}/${what}`, request).then(refresh);
  const button = (label, onclick, of = site) =>
    h(
      "button.chip.for-endoscopist",
      { "data-key": `${label} ${of.uid}`, "aria-label": `${label} ${of.name}`, onclick },
      label,
    );
  function ask(title, control, action, what) {
    const submit = (values) => act(what, { ...values, before: site.name }).then(() => box.close());
    const box = dialog(title, form(submit, control, h("button.primary", action)));
  }
  const rename = () => {
    const name = h("input", { name: "name", value: site.name, maxlength: 64, required: true });
    ask(`Rename ${site.name}`, field("Name", name), "Rename", "rename");
  };
  const close = () => {
    const reason = h("input", { name: "reason", maxlength: 200, required: true, placeholder: "Such as: resected" });
    const hint = `Examinations that are added from now on do not look for it. It can be reopened.${site.due ? " The patient stays due on its date." : ""}`;
    ask(`Close ${site.name}`, field("Reason", reason, hint), "Close the site", "close");
  };
  const others = record.sites.filter((each) => each !== site);
  const join = () => {
    const choice = h(
      "select",
      { name: "kept" },
      others.map((each) => option(each.uid, each.name)),
    );
    const hint = "That one keeps its name and tracking UID, and gains these pictures and specimens. They can be separated again.";
    ask(`Join ${site.name}`, field("It is the same spot as", choice, hint), "Join the two", "join");
  };
  return h(
    "th",
    { scope: "row" },
    h("h2", h("b.number", site.number), h("bdi", site.name)),
    site.due && h(".row", dueBadge(site.due, record.today)),
    site.lacks_organ && h("small", "Not charted, since its organ is not given."),
    site.closed_because && h("small", `Closed: ${site.closed_because}`),
    h(
      ".row",
      button("Rename", rename),
      site.closed_because ? button("Reopen", () => act("reopen")) : button("Close", close),
      others.length > 0 && button("Join", join),
    ),
    site.joined.map((each) =>
      h(
        ".row",
        h("small", `Also was ${each.name}`),
        button("Separate", () => act("separate", {}, each.uid), each),
      ),
    ),
  );
}

function examinationCard(examination, record, refresh) {
  const { id } = examination;
  const [isLast, next] = [record.examination_count === 1, record.surveillance[id]];
  const button = (label, act) => h("button.chip", { "data-key": `${label} ${id}`, onclick: act }, label);
  return h(
    "section.card.patient",
    { "data-examination": id },
    h(
      ".examination",
      h("div", h("strong", examinationDate(examination)), h("small", examinationFacts(examination))),
      h(".row", progress(examination), outcome(examination)),
      h(".row", stepLinks(examination)),
    ),
    problems(examination),
    deliveries(examination),
    withdrawnReports(examination),
    next && h(".row", h("small", `The patient's next surveillance: ${next}`), h("button.chip.for-endoscopist", { "data-key": `due ${id}`, onclick: () => editSurveillance(examination, refresh) }, "Change")),
    record.sites.length === 0 && record.extents[id] && h("small", record.extents[id]),
    h(
      ".row.corrections",
      mayMove(examination) &&
        button(examination.patient ? "Move to another patient…" : "Identify…", () => move(examination)),
      mayAmend(examination) && button("Date or accession number…", () => amend(examination)),
      may("administrator") && button("Remove…", () => remove(examination, isLast)),
    ),
  );
}
