// Beside the live picture: a site's earlier view, and the checklist.

import { fill, h, onChange } from "../dom.js";
import { date } from "../words.js";
import { picture } from "./stage.js";

/** The earlier view follows the site in view, and otherwise stays on the last one chosen. */
export function sitePanel({ examination, sites, not_looked_for, earlier }) {
  const views = sites.map((site, index) => picture(`live/${examination}/views/${index}`, `Earlier view of ${site}`));
  const [view, list, count, trouble] = [h("figure.earlier"), h("ul.checklist"), h("span.muted"), h("div")];
  let state = { shown: 0, inView: [], seen: [], marked: [] };

  const drawView = onChange((index) =>
    fill(view, views[index], h("figcaption", h("bdi", sites[index]), h("span", date(earlier.when)))),
  );
  const drawList = onChange(({ shown, inView, seen, marked }) => {
    const item = (site, kind, sign, words) =>
      h(`li.${kind}`, { "aria-current": site === sites[shown] }, h("i", sign), h("bdi", site), h("span", words));
    function known(site) {
      if (inView.includes(site)) return item(site, "in-view", "◉", "In view");
      return seen.includes(site) ? item(site, "seen", "✓", "Seen") : item(site, "unseen", "○", "Not seen");
    }
    fill(
      list,
      sites.map(known),
      marked.map((site) => item(site, "new", "+", "New")),
      not_looked_for.map((site) => item(site, "unseen", "–", "Not looked for")),
    );
    list.querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
    count.textContent = sites.length ? `${seen.length} of ${sites.length} seen` : "M marks one";
  });
  const drawProblem = onChange((problem) => fill(trouble, problem && h(".notice", { role: "alert" }, problem)));
  function update(changes) {
    state = { ...state, ...changes };
    if (sites.length) drawView(state.shown);
    drawList(state);
  }
  update({});
  return {
    element: h("aside", trouble, sites.length > 0 && view, h(".row.spread", h("h2", "Sites"), count), list),
    step: (by) => update({ shown: (state.shown + by + sites.length) % sites.length }),
    showStatus({ seen, marked, problem }) {
      update({ seen, marked });
      drawProblem(problem);
    },
    showInView(inView) {
      const keep = !inView.length || inView.includes(sites[state.shown]);
      update({ inView: inView.toSorted(), shown: keep ? state.shown : sites.indexOf(inView[0]) });
    },
  };
}
