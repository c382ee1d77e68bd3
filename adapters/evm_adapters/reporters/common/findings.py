"""What a run says about each site, arranged for a reader."""

from dataclasses import dataclass
from typing import NamedTuple

from evm_adapters.reporters.common import verdicts
from evm_adapters.reporters.common.rings import Ring
from evm_adapters.reporters.common.shots import Shot
from evm_platform.baseline.model import NO_SEGMENT, Baseline
from evm_platform.baseline.sites import Spot
from evm_platform.examination.picture import SIDE, Point
from evm_platform.pipeline.retarget.results import Glimpse, Run, SiteResult, Visit

VISITS_SHOWN = 7
SEGMENT_FRAMES = 6


class ShownVisit(NamedTuple):
    visit: Visit
    shot: Shot
    verdict: verdicts.Verdict


@dataclass(frozen=True)
class Finding:
    site: SiteResult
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

    @property
    def looked_for(self) -> bool:
        return self.verdict != verdicts.NOT_SOUGHT


def findings(run: Run) -> list[Finding]:
    """One for each site, in the baseline's order."""
    return [_finding(site, run) for site in run.result.sites]


def marked_shot(baseline: Baseline, name: str) -> Shot | None:
    """A frame in which a site was marked; one with a point if there is any."""
    spot = max(_marks(baseline, name), key=lambda spot: spot.point is not None, default=None)
    return Shot(baseline.key_frames[spot.frame], spot.point) if spot else None


def _finding(site: SiteResult, run: Run) -> Finding:
    baseline, linked = run.baseline, run.baseline.original is not None
    best = sorted(site.findings, key=lambda visit: visit.merit, reverse=True)[:VISITS_SHOWN]
    spot = _view(baseline, site.name, best[0].view_frame) if best else None
    mark = marked_shot(baseline, site.name)
    view = Shot(baseline.key_frames[spot.frame], spot.point) if spot else mark
    then = marked_shot(baseline.reported, site.name) if linked else view
    return Finding(
        site=site,
        verdict=verdicts.of_site(site, run),
        tally=verdicts.tally(site, run),
        then=then,
        first_run=view if linked else None,
        matched=spot is not None,
        mark=mark if spot and spot not in _marks(baseline, site.name) else None,
        segment=_segment_shots(baseline.reported, then) if linked and then else [],
        visits=[ShownVisit(visit, _best_shot(run, visit), verdicts.of_visit(visit)) for visit in best],
        likeliest=[Shot(run.best_frames[each.frame], _point(each), ring=None) for each in site.likeliest],
    )


def _marks(baseline: Baseline, name: str) -> list[Spot]:
    return [spot for site in baseline.sites if site.name == name for spot in site.marks]


def _view(baseline: Baseline, name: str, frame: int | None) -> Spot | None:
    spots = (spot for site in baseline.sites if site.name == name for spot in site.views)
    return next((spot for spot in spots if spot.frame == frame), None)


def _best_shot(run: Run, visit: Visit) -> Shot:
    frame = run.best_frames[visit.best_frame]
    return Shot(frame, _point(visit), Ring.placed(visit.radius, visit.basis, frame.placement, SIDE))


def _point(found: Visit | Glimpse) -> Point | None:
    return None if found.x is None or found.y is None else (found.x, found.y)


def _segment_shots(baseline: Baseline, mark: Shot) -> list[Shot]:
    segment = baseline.segment_of(mark.frame.moment.number)
    return (
        [] if segment == NO_SEGMENT else [Shot(each) for each in baseline.segment_key_frames(segment, SEGMENT_FRAMES)]
    )
