"""What a run says about each site, arranged for a reader."""

from dataclasses import dataclass

from evm_adapters.reporters.common.shots import Shot
from evm_platform.baseline.model import NO_SEGMENT, Baseline
from evm_platform.pipeline.retarget.results import Run, SiteResult, Visit

VISITS_SHOWN = 7
SEGMENT_FRAMES = 6


@dataclass(frozen=True)
class Finding:
    site: SiteResult
    then: Shot | None
    first_run: Shot | None
    """For a linked baseline, the mark that ties the site to the first run. Without one it was not looked for."""
    segment: list[Shot]
    """For a linked baseline, frames of the earlier segment that holds the mark."""
    visits: list[tuple[Visit, Shot]]
    """The best few that were not rejected, best first."""
    looked_for: bool

    @property
    def scene_only(self) -> bool:
        return bool(self.visits) and all(visit.x is None for visit in self.site.findings)


def findings(run: Run) -> list[Finding]:
    """One for each site, in the baseline's order."""
    earlier, found = run.baseline.reported, []
    for site in run.result.sites:
        then, current = marked_shot(earlier, site.name), marked_shot(run.baseline, site.name)
        linked = run.baseline.original is not None
        best = sorted(site.findings, key=lambda visit: visit.merit, reverse=True)[:VISITS_SHOWN]
        found.append(
            Finding(
                site=site,
                then=then,
                first_run=current if linked else None,
                segment=_segment_shots(earlier, then) if linked and then else [],
                visits=[(visit, _best_shot(run, visit)) for visit in best],
                looked_for=current is not None,
            )
        )
    return found


def marked_shot(baseline: Baseline, name: str) -> Shot | None:
    """A frame in which a site was marked; one with a point if there is any."""
    marks = [spot for site in baseline.sites if site.name == name for spot in site.marks]
    spot = max(marks, key=lambda spot: spot.point is not None, default=None)
    return Shot(baseline.key_frames[spot.frame], spot.point) if spot else None


def _best_shot(run: Run, visit: Visit) -> Shot:
    return Shot(run.best_frames[visit.best_frame], None if visit.x is None or visit.y is None else (visit.x, visit.y))


def _segment_shots(baseline: Baseline, mark: Shot) -> list[Shot]:
    segment = baseline.segment_of(mark.frame.moment.number)
    return (
        [] if segment == NO_SEGMENT else [Shot(each) for each in baseline.segment_key_frames(segment, SEGMENT_FRAMES)]
    )
