// Two-run surveillance: each earlier segment that holds a site, beside the segments of this run that may show it.

import { get, put } from "../api.js";
import { badge, empty, fill, form, h } from "../dom.js";
import { examinationName } from "../words.js";
import { picture } from "./stage.js";

export async function pairs({ id }) {
  const { earlier, segments, confirmed } = await get(`examinations/${id}/pairs`);
  if (!earlier) return empty("Nothing to pair with", h("p", "This patient has no earlier examination with sites."));
  const state = h("span", confirmed && badge("good", "Linked"));
  const strip = (examination, frames) =>
    h(
      ".strip",
      frames.map((frame) => picture(`examinations/${examination}/fields/${frame}`, `Frame ${frame}`)),
    );

  function card({ segment, sites, frames, proposals }) {
    const partner = confirmed?.[segment] ?? "";
    const radio = (value) => h("input", { type: "radio", name: segment, value, checked: value === partner });
    const proposal = (each, rank) =>
      h(
        "label.proposal",
        h("span", radio(each.segment), `Segment ${each.segment}`, rank === 0 && badge("plain", "Likeliest")),
        strip(id, each.frames),
      );
    return h(
      "section.card.pair",
      h(
        ".proposal.earlier",
        h("span", h("strong", sites.join(", ")), h("span.muted", `earlier segment ${segment}`)),
        strip(earlier.id, frames),
      ),
      proposals.map(proposal),
      h("label.proposal", h("span", radio(""), "None")),
    );
  }
  async function link(values) {
    const chosen = Object.entries(values).filter(([, partner]) => partner);
    await put(`examinations/${id}/pairs`, { earlier: earlier.id, pairs: Object.fromEntries(chosen) });
    fill(state, badge("good", "Linked"));
  }
  const lead = `If this is the first of two runs, choose the segment that shows each place of ${examinationName(earlier)}. Live can then use this run.`;
  return form(
    link,
    h(".row.spread.toolbar", h("span.muted", lead), h(".row", state, h("button.primary", "Confirm the pairs"))),
    segments.map(card),
  );
}
