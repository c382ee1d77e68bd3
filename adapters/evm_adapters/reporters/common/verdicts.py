"""What a run's result for one site is called, wherever it is said."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from evm_adapters.reporters.common.wording import counted, percent
from evm_platform.pipeline.retarget.results import Run, SiteResult, Visit
from evm_platform.stages.basis import WORDS, Basis
from evm_platform.stages.sightings import Sighting


class Verdict(NamedTuple):
    title: str
    style: str
    """The class of its badge."""
    meaning: str = ""

    @property
    def confirmed(self) -> bool:
        return self == SEEN

    @property
    def seen_again(self) -> bool:
        """By the fine pattern, or on a clinician's word."""
        return self in (SEEN, ACCEPTED, CHOSEN, MARKED)


OF_BASIS = {
    basis: Verdict(words.title, "good" if basis.confirmed else basis.value, words.meaning)
    for basis, words in WORDS.items()
}
SEEN = OF_BASIS[Basis.PATTERN]
BY_LOOK = OF_BASIS[Basis.LOOK]
BY_SURROUNDINGS = OF_BASIS[Basis.SURROUNDINGS]
SCENE_ONLY = Verdict("Scene only", "warn", "The scene was recognised, but no point in it.")
ACCEPTED = Verdict("Accepted on review", "good", "The software proposed it, and a person accepted it.")
MARKED = Verdict("Marked by hand", "good", "The software did not find it, and a person marked it.")
CHOSEN = Verdict("Chosen by a reviewer", "good", "The software was not sure, and a person chose this frame.")
NOT_SEEN = Verdict("Not seen", "unseen")
NOT_SOUGHT = Verdict("Not looked for", "warn")


def of_visit(visit: Visit) -> Verdict:
    if visit.chosen:
        return CHOSEN
    return SCENE_ONLY if visit.x is None else OF_BASIS[visit.basis]


def of_sighting(sighting: Sighting) -> Verdict:
    return SCENE_ONLY if sighting.point is None else OF_BASIS[sighting.basis]


def of_findings(findings: Sequence[Visit]) -> Verdict:
    """One confirmed visit confirms the site. Without any, a reviewer speaks for it, or else its best visit."""
    if not findings:
        return NOT_SEEN
    if SEEN in map(of_visit, findings):
        return SEEN
    if accepted := [visit for visit in findings if visit.accepted]:
        return CHOSEN if all(visit.chosen for visit in accepted) else ACCEPTED
    return of_visit(max(findings, key=lambda visit: visit.merit))


def of_site(site: SiteResult, run: Run) -> Verdict:
    return of_result(site, looked_for=any(each.marks for each in run.baseline.sites if each.name == site.name))


def of_result(site: SiteResult, looked_for: bool) -> Verdict:
    if site.marks:
        return MARKED
    return of_findings(site.findings) if site.findings or looked_for else NOT_SOUGHT


def headline(run: Run) -> str:
    """Such as "2 of 3 sites seen again (1 accepted on review), 1 not seen"."""
    new = len(run.result.new_sites)
    if not run.result.sites:
        return counted(new, "new site") if new else "No site was marked"
    counts = Counter(of_site(site, run) for site in run.result.sites)
    phrases = {verdict: f"{count} {verdict.title.lower()}" for verdict, count in counts.items() if verdict != SEEN}
    seen = sum(count for verdict, count in counts.items() if verdict.seen_again)
    lead = f"{seen} of {counted(len(run.result.sites), 'site')} seen again"
    if by_people := [words for verdict, words in phrases.items() if verdict.seen_again]:
        lead += f" ({', '.join(by_people)})"
    others = [words for verdict, words in phrases.items() if not verdict.seen_again]
    return ", ".join([lead, *others]) + (f"; {counted(new, 'new site')}" if new else "")


def confidence(visit: Visit) -> str:
    """Empty for a frame that a reviewer chose: it rests on their word, not on the software's doubt."""
    return "" if visit.chosen else percent(visit.confidence)


def sureness(visit: Visit) -> str:
    """Such as "confidence 93 %; within 12 pixels; accepted on review"."""
    parts = [] if visit.chosen else [f"confidence {confidence(visit)}"]
    if visit.radius:
        parts.append(f"within {visit.radius:g} pixels")
    if visit.accepted:
        parts.append(f"accepted by {visit.reviewer}" if visit.reviewer else "accepted on review")
    return "; ".join(parts)


def tally(visits: Sequence[Visit], run: Run) -> str:
    """Such as "2 visits and 9 stills". Stills of one lesion are often taken in one visit, so they count apart."""
    stills = sum(run.best_frames[visit.best_frame].moment.still for visit in visits)
    counts = {"visit": len(visits) - stills, "still": stills}
    return " and ".join(counted(count, noun) for noun, count in counts.items() if count)


def found_in(site: SiteResult, run: Run) -> str:
    """Such as "9 stills (8 not confirmed)": one confirmed still must not lend its standing to the others."""
    doubtful = sum(not of_visit(visit).confirmed for visit in site.findings)
    every = tally(site.findings, run)
    return f"{every} ({doubtful} not confirmed)" if 0 < doubtful < len(site.findings) else every
