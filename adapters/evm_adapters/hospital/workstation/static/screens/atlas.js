// Diagnosed images that look like the probe's, and the endomicroscopy clip that each site keeps.

import { download, get, post, upload } from "../api.js";
import { badge, empty, field, fill, form, h, option } from "../dom.js";
import { checkSize } from "../parts/add.js";
import { reportFrame } from "../parts/report.js";
import { counted } from "../words.js";

export default async function atlas(screen) {
  const { id, station } = screen;
  const [contents, sites] = await Promise.all([get("atlas"), id ? get(`examinations/${id}/clips`) : []]);
  const [result, kept] = [h(".fit"), h("div")];
  const site = h(
    "select",
    { name: "site", onchange: showKept },
    sites.map((each) => option(each.tracking_uid, each.name)),
    option("", "No site: only search"),
  );
  const file = h("input", { type: "file", name: "file" });
  site.selectedIndex = Math.max(
    0,
    sites.findIndex((each) => location.hash.endsWith(`/${each.tracking_uid}`)),
  );
  const clipPath = () => `examinations/${id}/clips/${site.value}`;

  function showKept() {
    const chosen = sites[site.selectedIndex];
    const save = h("button", { type: "button", onclick: () => download(clipPath(), chosen.clip) }, "Save a copy");
    fill(kept, chosen?.clip && h(".row.spread", badge("good", "This site keeps a clip"), save));
    file.required = !chosen?.clip;
    const how =
      "Build one with evm atlas build, and name it as atlas under [workstation] in evm.toml. Sites keep their clips meanwhile.";
    fill(
      result,
      contents
        ? empty("Search the atlas", h("p", "The most similar diagnosed images appear here, with their vote."))
        : empty("There is no atlas yet", h("p", how)),
    );
  }
  async function submit(fields) {
    const chosen = sites[site.selectedIndex];
    const { field_of_view } = fields;
    checkSize(fields.file, station);
    if (chosen && fields.file.name) {
      chosen.clip = await upload(clipPath(), fields.file);
      file.value = "";
    }
    showKept();
    if (!contents) return;
    const found = await (chosen
      ? post(`${clipPath()}/search`, { field_of_view: field_of_view || null })
      : upload("atlas", fields.file, { field_of_view }));
    fill(result, reportFrame(found.page, "Similar images"));
  }

  const fields = [
    sites.length > 0 && field("Site", site),
    kept,
    field(
      "Endomicroscopy clip or still",
      file,
      sites.length
        ? "The site keeps it, in place of its last one."
        : "To keep a clip with a site, open its examination first.",
    ),
    contents &&
      field(
        "Field of view in µm",
        h("input", { type: "number", name: "field_of_view", min: 1, step: "any" }),
        "Leave it empty if it is the atlas's own.",
      ),
    h("button.primary", { disabled: !contents && !sites.length }, contents ? "Search the atlas" : "Keep the clip"),
  ];
  const about =
    contents && h("p.muted", `${counted(contents.images, "diagnosed image")}: ${contents.labels.join(", ")}`);
  showKept();
  fill(screen.root, h(".split", result, h("aside", h("h1", "Atlas"), about, form(submit, fields))));
}
