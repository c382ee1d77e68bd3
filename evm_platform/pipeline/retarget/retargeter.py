"""The frame-by-frame object that a file, a live feed, the node, the workstation and a comparison all drive."""

import time
from collections.abc import Container

from evm_platform.base.errors import EvmError
from evm_platform.base.threads import one_blas_thread
from evm_platform.baseline.model import Baseline
from evm_platform.examination.picture import Picture, Placement
from evm_platform.pipeline.recognition import Recogniser
from evm_platform.pipeline.retarget.guiding import Navigator
from evm_platform.pipeline.retarget.results import FrameResult
from evm_platform.pipeline.retarget.trace import Trace
from evm_platform.registry.plugin import blaming_plugins
from evm_platform.stages.protocols import Tracking
from evm_platform.stages.sightings import Sighting, checked


class Retargeter:
    """Give it pictures in order. It never looks ahead, and its answers do not depend on the clock."""

    def __init__(self, baseline: Baseline, *, shown: Container[str] | None = None) -> None:
        """A screen that drops some markers keeps the sites that it has `shown`. Any other can be passed unseen."""
        if not any(site.marks for site in baseline.sites):
            cure = "Tie some with `evm link`" if baseline.original else "Add some with `evm mark`"
            raise EvmError(f"The baseline has no site to look for. {cure}.")
        self.baseline = baseline
        self._sites = {site.name for site in baseline.sites}
        self._recogniser = Recogniser(baseline)
        self._navigator = Navigator(baseline, baseline.method.guide, shown) if baseline.method.guide else None
        self._tracking: Tracking | None = None
        self._placement: Placement | None = None
        self._segment: int | None = None
        self.trace: Trace | None = None
        """Of the latest step; None if it did not look."""

    @blaming_plugins()
    def prepare(self, picture: Picture) -> Picture:
        """Do ahead, on any thread, what `step` needs of every picture. It changes no answer."""
        quality = self.baseline.method.quality
        if quality.decide == "frame":
            picture.clarity(quality.judge)
        return picture

    @blaming_plugins()
    @one_blas_thread()
    def step(self, picture: Picture) -> FrameResult:
        started = time.perf_counter()
        tracker = self.baseline.method.tracker
        if self._tracking is None or not picture.moment.follows or picture.placement != self._placement:
            self._tracking, self._placement = tracker.start(), picture.placement
            self._segment = None
            if not callable(self._tracking):
                raise tracker.fault("must return a function from start().")

        informative = self._recogniser.clarity(picture) >= self.baseline.method.quality.judge.informative_from
        picture.informative, self.trace = informative, None
        located: list[Sighting] = []

        def look() -> list[Sighting]:
            self._segment = self._recogniser.segment(picture)
            located[:] = self._recogniser.sightings(picture)
            self.trace = Trace(self._recogniser.shortlisted, tuple(located))
            return [each for each in located if tracker.weighs_hunches or not each.hunch]

        followed = checked(self._tracking(picture, informative, look), self._sites, picture, tracker)
        shown = {each.site: each for each in followed if not each.hunch}
        markers = list(shown.values())
        informative |= picture.moment.still and bool(markers)  # It has shown a site, whatever the judge thought.
        guidance = self._navigator.step(picture, informative, bool(self.trace), markers) if self._navigator else None
        return FrameResult(
            picture.moment,
            informative,
            self._segment if informative else None,
            sightings=tuple(_in_frame(shown[site], picture.placement) for site in sorted(shown)),
            seconds=time.perf_counter() - started,
            hunches=tuple(_in_frame(each, picture.placement) for each in located if each.site not in shown),
            guidance=guidance,
        )


def _in_frame(sighting: Sighting, placement: Placement) -> Sighting:
    """In pixels of the full frame, and without the view, whose picture a run must not keep alive."""
    return Sighting(
        sighting.site,
        sighting.point and placement.to_frame(sighting.point),
        sighting.confidence,
        radius=sighting.radius and sighting.radius * max(placement.scale_x, placement.scale_y),
        basis=sighting.basis,
        view_frame=sighting.view.picture.moment.number if sighting.view else None,
    )
