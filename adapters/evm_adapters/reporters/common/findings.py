"""What a run says about each site, arranged for a reader."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from evm_adapters.reporters.common import verdicts
from evm_adapters.reporters.common.rings import Ring
from evm_adapters.reporters.common.shots import Shot
from evm_platform.baseline.key_frames import KeyFrame
from evm_platform.baseline.model import NO_SEGMENT, Baseline
from evm_platform.baseline.past import PastExamination
from evm_platform.baseline.sites import MAX_SITES, Spot
from evm_platform.examination.picture import SIDE, Point
from evm_platform.pipeline.retarget.results import CandidateFrame, Run, SiteResult, Visit

VISITS_SHOWN = 7
SEGMENT_FRAMES = 6


class ShownVisit(NamedTuple):
    visit: Visit
    shot: Shot
    verdict: verdicts.Verdict

    @property
    def confidence(self) -> str:
        return verdicts.confidence(self.visit)

    @property
    def sureness(self) -> str:
        return verdicts.sureness(self.visit)


@dataclass(frozen=True)
class Finding:
    site: SiteResult
    number: int
    verdict: verdicts.Verdict
    tally: str
    then: Shot | None
    """The view that matched, or else the mark. For a linked baseline, always the original mark."""
    first_run: Shot | None
    """For a linked baseline: the first run's view that matched, or else its mark."""
    matched: bool
    """Whether the view that matched is known."""
    mark: Shot | None
    """What a person marked, where the view that matched is one that software found from it."""
    segment: list[Shot]
    """For a linked baseline, frames of the earlier segment that holds the mark."""
    visits: list[ShownVisit]
    """The best few that were not rejected, best first."""
    likeliest: list[Shot]
    """For a site that was not seen."""
    over_limit: bool
    """The patient has more open sites than one run looks for."""
    marked_now: Shot | None
    """Where a person marked it in this examination, if it has no visit."""

    @property
    def looked_for(self) -> bool:
        return self.verdict != verdicts.NOT_SOUGHT

    @property
    def why_absent(self) -> str:
        """For a site that has no picture from this examination."""
        if self.site.marks:
            return without_picture(self.site.marks)
        if not self.then and self.over_limit:
            return (
                f"It was not looked for. Only the {MAX_SITES} open sites with the latest pictures are, so close some."
            )
        if not self.then:
            return (
                "No earlier examination of this body region has a usable picture of the site, so it was not looked for."
            )
        if not self.looked_for:
            return "This site is not linked to the first run, so it was not looked for."
        return self.site.why_not_seen


def findings(run: Run) -> list[Finding]:
    """One for each site, in the baseline's order."""
    return [_finding(site, run) for site in run.result.sites]


def marked_shot(baseline: Baseline, name: str) -> Shot | None:
    """A frame in which a site was marked; one with a point if there is any."""
    marks = _marks(baseline, name)
    return _best_mark(baseline.key_frames, marks) if marks else None


def marked_shots(baseline: Baseline, name: str) -> list[tuple[PastExamination, Shot]]:
    """One for each of the baseline's examinations in which the site was marked, oldest first."""
    marks = _marks(baseline, name)
    own = [(past, [spot for spot in marks if baseline.past_of(spot.frame) == past]) for past in baseline.examinations]
    return [(past, _best_mark(baseline.key_frames, spots)) for past, spots in own if spots]


def marked_now(run: Run, marks: list[Spot]) -> Shot | None:
    """One of a site's marks in the run's own examination. Their pictures come once that has been indexed."""
    pictured = [spot for spot in marks if spot.frame in run.best_frames]
    return _best_mark(run.best_frames, pictured) if pictured else None


def without_picture(marks: list[Spot]) -> str:
    if not marks:
        return "It has details, but no mark."
    return f"Marked in frame {', '.join(str(spot.frame) for spot in marks)}, of which no picture is at hand."


def _best_mark(pictures: Mapping[int, KeyFrame], marks: list[Spot]) -> Shot:
    spot = max(marks, key=lambda spot: spot.point is not None)
    return Shot(pictures[spot.frame], spot.point)


def _finding(site: SiteResult, run: Run) -> Finding:
    baseline, linked = run.baseline, run.baseline.original is not None
    best = sorted(site.findings, key=lambda visit: visit.merit, reverse=True)[:VISITS_SHOWN]
    spot = _view(baseline, site.name, best[0].view_frame) if best else None
    mark = marked_shot(baseline, site.name)
    view = Shot(baseline.key_frames[spot.frame], spot.point) if spot else mark
    then = marked_shot(baseline.reported, site.name) if linked else view
    return Finding(
        site=site,
        number=run.result.number_of(site),
        verdict=verdicts.of_site(site, run),
        tally=verdicts.found_in(site, run),
        then=then,
        first_run=view if linked else None,
        matched=spot is not None,
        mark=mark if spot and spot not in _marks(baseline, site.name) else None,
        segment=_segment_shots(baseline.reported, then) if linked and then else [],
        visits=[ShownVisit(visit, _best_shot(run, visit), verdicts.of_visit(visit)) for visit in best],
        likeliest=[Shot(run.best_frames[each.frame], _point(each), ring=None) for each in site.likeliest],
        over_limit=len(run.result.sites) > MAX_SITES,
        marked_now=marked_now(run, site.marks),
    )


def _marks(baseline: Baseline, name: str) -> list[Spot]:
    return [spot for site in baseline.sites if site.name == name for spot in site.marks]


def _view(baseline: Baseline, name: str, frame: int | None) -> Spot | None:
    spots = (spot for site in baseline.sites if site.name == name for spot in site.views)
    return next((spot for spot in spots if spot.frame == frame), None)


def _best_shot(run: Run, visit: Visit) -> Shot:
    frame = run.best_frames[visit.best_frame]
    return Shot(frame, _point(visit), Ring.placed(visit.radius, visit.basis, frame.placement, SIDE))


def _point(found: Visit | CandidateFrame) -> Point | None:
    return None if found.x is None or found.y is None else (found.x, found.y)


def _segment_shots(baseline: Baseline, mark: Shot) -> list[Shot]:
    segment = baseline.segment_of(mark.frame.moment.number)
    return (
        [] if segment == NO_SEGMENT else [Shot(each) for each in baseline.segment_key_frames(segment, SEGMENT_FRAMES)]
    )
