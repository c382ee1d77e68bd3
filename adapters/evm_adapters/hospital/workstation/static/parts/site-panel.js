// Beside the live picture: a site's earlier view, and the checklist.

import { getFrame } from "../api.js";
import { fill, h, keeping, onChange } from "../dom.js";
import { UNCONFIRMED } from "../words.js";
import { newestOnly } from "./newest.js";
import { earlierCaption, Stage } from "./stage.js";

const STEADY_MS = 2000;

/** The earlier view is the one that matched the site in view, and otherwise stays on the last one chosen. */
export function sitePanel({ examination, sites, not_looked_for }) {
  const [view, list, count, trouble] = [h("figure.earlier"), h("ul.checklist"), h("span.muted"), h("div")];
  const [kept, matched, arrived] = [keeping(), new Map(), new Map()];
  let state = { shown: 0, inView: {}, seen: [], unconfirmed: {}, marked: [] };

  async function earlierView(index, frame) {
    const name = h("bdi", sites[index]);
    try {
      const facts = await getFrame(`live/${examination}/views/${index}${frame ? `?view=${frame}` : ""}`);
      const stage = new Stage();
      Object.assign(stage.element, { role: "img", ariaLabel: `Earlier view of ${sites[index]}` });
      stage.show(facts);
      return [stage.element, h("figcaption", name, h("span", earlierCaption(facts)))];
    } catch (error) {
      return h("figcaption", name, h("small", error.message));
    }
  }
  /** A site's view stays until its next has arrived, but never stands beside another site. */
  function showArrived() {
    fill(view, arrived.get(state.shown) ?? [new Stage().element, h("figcaption", h("bdi", sites[state.shown]))]);
  }
  const fetchView = newestOnly(async ([index, frame]) => {
    arrived.set(index, await kept(`${index} ${frame}`, () => earlierView(index, frame)));
    showArrived();
  });
  const drawView = onChange((wanted) => {
    showArrived();
    return fetchView(wanted);
  });
  /** Neighbouring frames match different views, and the picture must not flicker between them. */
  function noteMatch({ site, view_frame }) {
    const last = matched.get(site);
    if (view_frame && view_frame !== last?.frame && !(last?.since > performance.now() - STEADY_MS))
      matched.set(site, { frame: view_frame, since: performance.now() });
  }
  const drawList = onChange(({ shown, inView, seen, unconfirmed, marked }) => {
    const item = (site, kind, sign, words) =>
      h(`li.${kind}`, { "aria-current": site === sites[shown] }, h("i", sign), h("bdi", site), h("span", words));
    function known(site) {
      if (inView[site] === "pattern") return item(site, "in-view", "◉", "In view");
      if (Object.hasOwn(inView, site))
        return item(site, "maybe-in-view", "◌", UNCONFIRMED[inView[site]] ?? "Scene only");
      if (Object.hasOwn(unconfirmed, site)) return item(site, "unconfirmed", "◌", unconfirmed[site]);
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
    if (sites.length) drawView([state.shown, matched.get(sites[state.shown])?.frame]);
    drawList(state);
  }
  update({});
  return {
    element: h("aside", trouble, sites.length > 0 && view, h(".row.spread", h("h2", "Sites"), count), list),
    step: (by) => update({ shown: (state.shown + by + sites.length) % sites.length }),
    showStatus({ seen, unconfirmed, marked, problem }) {
      update({ seen, unconfirmed, marked });
      drawProblem(problem);
    },
    /** The surest first. */
    showInView(spots) {
      spots.forEach(noteMatch);
      const names = spots.map((spot) => spot.site);
      const keep = !names.length || names.includes(sites[state.shown]);
      const inView = Object.fromEntries(spots.map((spot) => [spot.site, spot.x == null ? "scene" : spot.basis]).sort());
      update({ inView, shown: keep ? state.shown : sites.indexOf(names[0]) });
    },
  };
}
