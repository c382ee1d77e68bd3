// A run's sites, each with its visits then and now, or with the reason why it has none.

import { put } from "../api.js";
import { badge, h, keeping, setChildren } from "../dom.js";
import { clock, counted, percent } from "../words.js";
import { askForPoint } from "./pointing.js";
import { pairOfFigures } from "./stage.js";

/** Cards outlast a change, so that their pictures and the focus stay. `onDecided` fetches the sites again. */
export function visitList(path, onDecided) {
  const [element, kept] = [h(".visits"), keeping()];
  let deciding = Promise.resolve();

  /** In turn, so that quick keys end in the order in which they were pressed. */
  function decide(site, frame, accepted, point, before) {
    const turn = deciding.then(() => put(`${path}/sites/${site.tracking_uid}/visits/${frame}`, { accepted, point, before }));
    deciding = turn.catch(() => {});
    const decided = turn.finally(onDecided);
    // The dialog that asked for the point returns the focus to a card that is gone by then.
    const card = `[data-visit="${site.tracking_uid} ${frame}"]`;
    const focus = () => document.activeElement === document.body && element.querySelector(card)?.focus();
    if (point) decided.then(() => setTimeout(focus), () => {});
    return decided;
  }
  function show(run, sites, editable) {
    const sections = sites.map((site) => {
      const address = `${path}/runs/${run}/sites/${site.tracking_uid}`;
      const verdict = (frame) => editable && ((...decision) => decide(site, frame, ...decision));
      const visits = site.visits.map((visit) => {
        const card = kept(`${address} ${visit.best_frame} ${visit.x} ${visit.y} ${editable}`, () =>
          visitCard(address, site, visit, verdict(visit.best_frame)),
        );
        card.show(visit);
        return card.element;
      });
      const unseen = site.reason && kept(`${address} unseen ${editable}`, () => notSeen(address, site, verdict));
      const title = h(".row", h("h2", h("b.number", site.number), site.name), resultBadge(site.result), h("span.muted", tally(site)));
      return setChildren(
        kept(address, () => h("section")),
        [title, ...visits, unseen],
      );
    });
    setChildren(element, sections);
  }
  return { element, show };
}

const resultBadge = ({ style, title }) => badge(style === "unseen" ? "plain" : style, title);

function tally({ visits }) {
  const stills = visits.filter((visit) => visit.file).length;
  const passes = visits.length - stills;
  return [passes && counted(passes, "visit"), stills && `In ${counted(stills, "still")}`].filter(Boolean).join(" · ");
}

function pair(address, place, frame) {
  const then = `${address}/then${place.view_frame ? `?view=${place.view_frame}` : ""}`;
  return { then, now: frame && `${address}/now/${frame}`, caption: `Now, ${place.file ?? `frame ${frame}`}` };
}

function pictures(address, place, frame) {
  const { then, now, caption } = pair(address, place, frame);
  return pairOfFigures(then, now, caption);
}

function visitCard(address, site, visit, decide) {
  // What the server shows lags behind its own verdicts, so it counts again only once it has caught up.
  let [known, shown, pending, lags] = [visit.accepted, visit.accepted, 0, false];
  async function give(verdict) {
    const before = known;
    [known, lags] = [verdict, true];
    pending += 1;
    try {
      await decide(verdict, undefined, before);
    } catch (error) {
      [known, lags] = [shown, false];
      throw error;
    } finally {
      pending -= 1;
    }
  }
  const button = (selector, label, verdict) =>
    h(selector, { disabled: !decide, onclick: () => give(verdict) }, label);
  const [accept, reject] = [button("button.accept", "Accept", true), button("button.reject", "Reject", false)];
  const takeBack = button("button.quiet.take-back", "Take back", null);
  const span = `${clock(visit.start_time)} to ${clock(visit.end_time)}`;
  const found = visit.sightings > 0;
  accept.hidden = reject.hidden = !found;
  const movePoint = () => askForPoint(site.name, pair(address, visit, visit.best_frame), (point) => decide(true, point));
  const move = !found && site.has_point && h("button", { disabled: !decide, onclick: movePoint }, "Move the point");
  const facts = h(
    "div",
    h("strong", visit.file ?? (found ? span : clock(visit.start_time))),
    !found && h("small", `${visit.result.title}. ${visit.result.meaning}`),
    found && !visit.file && h("small", counted(visit.sightings, "sighting")),
    found && h("small", `Confidence ${percent(visit.confidence)}`),
    found && h(`small.basis.${visit.basis}`, `${visit.result.title}. ${visit.result.meaning}`),
  );
  const check = h("small.refusal", "An earlier point of this site has been moved since this was accepted. Take it back, and decide again.");
  const decidedBy = h("small", { dir: "auto" });
  const element = h(
    ".card.visit",
    { "data-visit": `${site.tracking_uid} ${visit.best_frame}`, tabindex: 0, role: "group", "aria-label": `Visit to ${site.name}` },
    pictures(address, visit, visit.best_frame),
    h(".verdict", facts, check, accept, reject, move, decidedBy, takeBack),
  );
  function show({ accepted, reviewer, to_check }) {
    shown = accepted;
    if (!pending && accepted === known) lags = false;
    if (!lags) known = accepted;
    check.hidden = !to_check;
    decidedBy.textContent = reviewer && `By ${reviewer}`;
    [accept.ariaPressed, reject.ariaPressed] = [accepted === true, accepted === false];
    takeBack.style.visibility = accepted === null ? "hidden" : "";
    element.classList.toggle("rejected", accepted === false);
  }
  return { element, show };
}

function notSeen(address, site, verdict) {
  const glimpse = (each) => {
    const choose = verdict(each.frame);
    const [, now] = pictures(address, each, each.frame);
    const pick = () => askForPoint(site.name, pair(address, each, each.frame), (point) => choose(true, point));
    const onclick = site.has_point ? pick : () => choose(true);
    return h(".glimpse", now, choose && h("button", { onclick }, "This is the site"));
  };
  const [then] = pictures(address, site.likeliest[0] ?? {}, site.likeliest[0]?.frame);
  const advice =
    "These frames came closest. None of them is a finding unless you say so." +
    (site.has_point ? " If you choose one, you then click the site in it." : "");
  return h(
    ".card.not-seen",
    h("p", h("strong", "The software did not recognise this site. That does not mean that it is gone. "), site.reason),
    site.likeliest.length > 0 && h("p.muted", advice),
    h(".glimpses", then, site.likeliest.map(glimpse)),
  );
}
