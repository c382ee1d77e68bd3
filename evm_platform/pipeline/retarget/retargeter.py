"""The frame-by-frame object that a file, a live feed, the node, the workstation and a comparison all drive."""

import time

from evm_platform.base.errors import EvmError
from evm_platform.base.threads import one_blas_thread
from evm_platform.baseline.model import Baseline
from evm_platform.examination.picture import Picture, Placement
from evm_platform.pipeline.recognition import Recogniser
from evm_platform.pipeline.retarget.results import FrameResult
from evm_platform.registry.plugin import blaming_plugins
from evm_platform.stages.protocols import Tracking
from evm_platform.stages.sightings import Sighting, checked


class Retargeter:
    """Give it pictures in order. It never looks ahead, and its answers do not depend on the clock."""

    def __init__(self, baseline: Baseline) -> None:
        if not any(site.marks for site in baseline.sites):
            cure = "Tie some with `evm link`" if baseline.original else "Add some with `evm mark`"
            raise EvmError(f"The baseline has no site to look for. {cure}.")
        self.baseline = baseline
        self._sites = {site.name for site in baseline.sites}
        self._recogniser = Recogniser(baseline)
        self._tracking: Tracking | None = None
        self._placement: Placement | None = None
        self._segment: int | None = None
        self._turn: float | None = None

    @blaming_plugins()
    @one_blas_thread()
    def step(self, picture: Picture) -> FrameResult:
        started = time.perf_counter()
        tracker = self.baseline.method.tracker
        if self._tracking is None or not picture.moment.follows or picture.placement != self._placement:
            self._tracking, self._placement = tracker.start(), picture.placement
            self._segment = self._turn = None
            if not callable(self._tracking):
                raise tracker.fault("must return a function from start().")

        def look() -> list[Sighting]:
            self._segment = self._recogniser.segment(picture)
            found = self._recogniser.sightings(picture, self._turn)
            if found and (view := max(found, key=lambda each: each.confidence).view):
                self._turn = view.turn
            return found

        informative = self._recogniser.informative(picture)
        followed = checked(self._tracking(picture, informative, look), self._sites, picture, tracker)
        in_frame = [
            Sighting(each.site, each.point and picture.placement.to_frame(each.point), each.confidence)
            for each in sorted(followed, key=lambda each: each.site)
        ]
        segment = self._segment if informative else None
        return FrameResult(picture.moment, informative, segment, tuple(in_frame), time.perf_counter() - started)
