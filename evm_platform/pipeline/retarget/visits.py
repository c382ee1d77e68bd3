"""Gathers a run's frames into visits."""

import math
import time
from concurrent.futures import Future
from dataclasses import dataclass, replace
from datetime import datetime
from importlib.metadata import version

import numpy as np

from evm_platform.base.runtime import runtime
from evm_platform.base.threads import background_thread
from evm_platform.baseline.blanking import blanked
from evm_platform.baseline.key_frames import KeyFrame
from evm_platform.baseline.model import Baseline
from evm_platform.baseline.sites import Site
from evm_platform.examination.clips import Examination
from evm_platform.examination.frames import Moment
from evm_platform.examination.identity import Identity
from evm_platform.examination.picture import SIDE, Picture
from evm_platform.pipeline.retarget.candidate_frames import CandidateFrames
from evm_platform.pipeline.retarget.guiding import stretch_of
from evm_platform.pipeline.retarget.results import FrameResult, Result, Run, SiteResult, Timings, Visit, stored_values
from evm_platform.registry.host import OWN_PACKAGE
from evm_platform.stages.method import plugins_of
from evm_platform.stages.sightings import Sighting

LONGEST_GAP = 1.0
"""Seconds without a sighting that still count as one visit."""


@dataclass
class _OpenVisit:
    first: Moment
    last: Moment
    count: int
    merit: float
    best: Sighting
    picture: Picture


class VisitGatherer:
    """Give it each result with its picture, in order, and then finish."""

    def __init__(self, baseline: Baseline) -> None:
        self.baseline = baseline
        self._started, self._runtime = time.perf_counter(), runtime()
        self._frames: list[FrameResult] = []
        self._open: dict[str, _OpenVisit] = {}
        self._visits: dict[str, list[Visit]] = {site.name: [] for site in baseline.sites}
        self._candidate_frames = {site.name: CandidateFrames() for site in baseline.sites if site.marks}
        self._last_views: dict[str, int | None] = {}
        self._best_frames: dict[int, Future[KeyFrame]] = {}
        self._text_search = background_thread()

    def add(self, result: FrameResult, picture: Picture) -> None:
        moment = result.moment
        self._frames.append(replace(result, hunches=()))
        # Other places and other patients look alike too, so an unverified scene is no finding.
        findings = [each for each in result.sightings if not each.unverified]
        for sighting in findings:
            self._candidate_frames.pop(sighting.site, None)
        for hunch in (*result.hunches, *(each for each in result.sightings if each.unverified)):
            if hunch.site in self._candidate_frames and self._clarity(picture) > 0:
                self._candidate_frames[hunch.site].add(hunch, picture)
        for site, visit in list(self._open.items()):
            if not moment.follows or moment.time - visit.last.time > LONGEST_GAP:
                self._close(site)
        for sighting in map(self._with_its_view, findings):
            merit = self._merit(sighting, picture)
            visit = self._open.setdefault(sighting.site, _OpenVisit(moment, moment, 0, merit, sighting, picture))
            visit.last, visit.count = moment, visit.count + 1
            if merit > visit.merit:
                visit.merit, visit.best, visit.picture = merit, sighting, picture

    def finish(self, examination: Examination, identity: Identity) -> Run:
        """Call this once the examination has been read to its end."""
        for site in list(self._open):
            self._close(site)
        median, p95 = np.percentile([1000 * frame.seconds for frame in self._frames] or [0], [50, 95])
        timings = Timings(seconds=time.perf_counter() - self._started, frame_ms_median=median, frame_ms_p95=p95)
        method = self.baseline.method
        result = Result(
            evm_version=version(OWN_PACKAGE),
            created=datetime.now().astimezone(),
            patient_id=identity.patient.id if identity.patient else None,
            method=method.name,
            parameters=method.recipe(),
            plugins=plugins_of(method),
            baseline_sha256=self.baseline.sha256,
            baseline=self.baseline.reported.examination,
            examination=examination.info,
            sites=[self._site_result(site) for site in self.baseline.sites],
            extents=(self.baseline.original.extents if self.baseline.original else []) + self.baseline.extents,
            dropped_frames=examination.info.frames - len(self._frames),
            timings=timings,
            runtime=self._runtime,
        )
        best_frames = {number: frame.result() for number, frame in self._best_frames.items()}
        return Run(result, identity, self.baseline, examination, self._frames, best_frames)

    def _site_result(self, site: Site) -> SiteResult:
        not_seen = None
        if candidates := self._candidate_frames.get(site.name):
            clear = sum(frame.informative for frame in self._frames)
            not_seen = candidates.not_seen(site, clear, len(self._frames), stretch_of(site.name, self._frames))
            for hunch in candidates.kept:
                self._keep(hunch.picture)
        visits = self._visits[site.name]
        return SiteResult(
            name=site.name,
            tracking_uid=site.tracking_uid,
            visits=visits,
            not_seen=not_seen,
            details=self.baseline.details_of(site),
        )

    def _with_its_view(self, sighting: Sighting) -> Sighting:
        """A sighting that a tracker carried on rests on the view that last matched."""
        if sighting.view_frame is not None or sighting.site not in self._open:
            self._last_views[sighting.site] = sighting.view_frame
        return replace(sighting, view_frame=self._last_views[sighting.site])

    def _keep(self, picture: Picture) -> None:
        if picture.moment.number not in self._best_frames:
            self._best_frames[picture.moment.number] = self._text_search.submit(blanked, KeyFrame.of(picture))

    def _clarity(self, picture: Picture) -> float:
        """Zero for one that shows nothing, such as a black still."""
        return picture.clarity(self.baseline.method.quality.judge)

    def _merit(self, sighting: Sighting, picture: Picture) -> float:
        """How well a frame stands for its visit: confirmed, then sure, then clear, with the site near the middle."""
        merit = sighting.confidence + 0.1 * self._clarity(picture)
        if sighting.point is None:
            return merit - 2
        if sighting.basis.confirmed:
            merit += 2
        return merit - 0.1 * math.dist(picture.placement.from_frame(sighting.point), (SIDE / 2, SIDE / 2)) / SIDE

    def _close(self, site: str) -> None:
        visit = self._open.pop(site)
        self._keep(visit.picture)
        self._visits[site].append(
            Visit(
                first_frame=visit.first.number,
                last_frame=visit.last.number,
                start_time=visit.first.time,
                end_time=visit.last.time,
                sightings=visit.count,
                best_frame=visit.picture.moment.number,
                **stored_values(visit.best),
            )
        )
