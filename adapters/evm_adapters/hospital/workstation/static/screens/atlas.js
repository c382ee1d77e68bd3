// Diagnosed images that look like the probe's, and the endomicroscopy clip that each site keeps.

import { download, get, post, put, upload } from "../api.js";
import { badge, confirmThen, empty, field, fill, form, h, option } from "../dom.js";
import { checkSize, uploadBar } from "../parts/add.js";
import { reportFrame } from "../parts/report.js";
import { may } from "../session.js";
import { counted } from "../words.js";

export default async function atlas(screen) {
  const { id, station } = screen;
  const [contents, sites] = await Promise.all([get("atlas"), id ? get(`examinations/${id}/clips`) : []]);
  const [result, kept] = [h(".fit"), h("div")];
  const site = h(
    "select",
    { name: "site", onchange: () => (showKept(), showNoResult()) },
    sites.map((each) => option(each.tracking_uid, each.name)),
    option("", "No site: only search"),
  );
  const file = h("input", { type: "file", name: "file", onchange: showNoResult });
  const width = h("input", { type: "number", name: "field_of_view", min: 1, step: "any", oninput: showNoResult });
  const keep = h("button.for-endoscopist", { type: "button", onclick: askToKeep }, "Keep it with the site");
  const progress = uploadBar();
  site.selectedIndex = Math.max(
    0,
    sites.findIndex((each) => location.hash.endsWith(`/${each.tracking_uid}`)),
  );
  const clipPath = () => `examinations/${id}/clips/${site.value}`;

  function showKept() {
    const chosen = sites[site.selectedIndex];
    const save = h("button", { type: "button", onclick: () => download(clipPath(), chosen.clip) }, "Save a copy");
    const remove = h("button.for-endoscopist", { type: "button", onclick: askToRemove }, "Remove");
    fill(kept, chosen?.clip && h(".row", badge("good", "This site keeps a clip"), save, remove));
    if (!file.files.length) width.value = chosen?.field_of_view ?? "";
    keep.hidden = !chosen;
    file.required = !chosen?.clip;
  }
  function showNoResult() {
    const how =
      "Build one with evm atlas build, and name it as atlas under [workstation] in evm.toml. Sites keep their clips meanwhile.";
    const promise = "The most similar diagnosed cases appear here, with their vote. There may be none.";
    fill(
      result,
      contents
        ? empty("Search the atlas", h("p", promise))
        : empty("There is no atlas yet", h("p", how)),
    );
  }
  function askToKeep() {
    const [chosen, upcoming] = [sites[site.selectedIndex], file.files[0]];
    if (!upcoming) throw new Error("Choose a file first.");
    checkSize(upcoming, station);
    const path = clipPath();
    const store = async () => {
      chosen.clip = await upload(path, upcoming, { field_of_view: width.value }, progress);
      chosen.field_of_view = Number(width.value) || null;
      file.value = "";
      showKept();
    };
    if (!chosen.clip) return store();
    confirmThen("Replace the clip?", `The clip that ${chosen.name} keeps now goes to “Earlier entries”.`, "Replace", store);
  }
  function askToRemove() {
    const chosen = sites[site.selectedIndex];
    confirmThen("Remove the clip?", `The clip that ${chosen.name} keeps goes to “Earlier entries”.`, "Remove", async () => {
      await post(`${clipPath()}/removal`);
      chosen.clip = null;
      showKept();
    });
  }
  /** A search keeps no file, and replaces none. */
  async function submit({ file: chosenFile, field_of_view }) {
    showNoResult(); // If this search fails, the last one's vote must not pass for its answer.
    checkSize(chosenFile, station);
    const found = await (chosenFile.name
      ? upload(id ? `examinations/${id}/atlas` : "atlas", chosenFile, { field_of_view }, progress)
      : searchKept(Number(field_of_view) || null));
    fill(result, reportFrame(found.page, "Similar images"));
  }
  /** A kept clip has one field of view, so that the screen's vote is the report's. */
  async function searchKept(field_of_view) {
    const [chosen, path] = [sites[site.selectedIndex], clipPath()];
    if (field_of_view !== chosen.field_of_view) {
      if (!may("endoscopist")) throw new Error("Only an endoscopist may change a kept clip's field of view.");
      await put(`${path}/field-of-view`, { field_of_view });
      chosen.field_of_view = field_of_view;
    }
    return post(`${path}/search`);
  }

  const fields = [
    sites.length > 0 && field("Site", site),
    kept,
    field(
      "Endomicroscopy clip or still",
      file,
      sites.length
        ? "Without a file, the search uses the clip that the site keeps."
        : "To keep a clip with a site, open its examination first.",
    ),
    contents &&
      field(
        "Field of view in µm",
        width,
        `If it is empty, ${contents.field_of_view} µm is assumed, unless a mosaic carries its own. A clip that is kept keeps it too.`,
      ),
    h(".row", h("button.primary", { disabled: !contents }, "Search the atlas"), keep),
    progress.element,
  ];
  const about =
    contents && h("p.muted", `${counted(contents.images, "diagnosed image")}: ${contents.labels.join(", ")}`);
  showKept();
  showNoResult();
  fill(screen.root, h(".split", result, h("aside", h("h1", "Atlas"), about, form(submit, fields))));
}
