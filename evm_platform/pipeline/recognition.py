"""One picture, judged alone: is it informative, which place is it, and where are the sites?"""

from collections import Counter, defaultdict
from functools import cached_property, lru_cache, partial

import numpy as np

from evm_platform.base.arrays import stack
from evm_platform.baseline.fitting import LOCATOR
from evm_platform.baseline.model import NO_SEGMENT, Baseline
from evm_platform.baseline.references import Key, References
from evm_platform.baseline.sites import Spot
from evm_platform.baseline.views import site_views, spots_by_frame, view_of
from evm_platform.examination.picture import Picture
from evm_platform.stages.basis import Basis
from evm_platform.stages.sightings import Sighting, View, checked
from evm_platform.stages.space import Space

VIEWS_IN_MEMORY = 64


def _view(baseline: Baseline, spots: dict[int, dict[str, Spot]], key: Key) -> View:
    return view_of(baseline.key_frames[key.frame], spots[key.frame], key.turn)


class Recogniser:
    def __init__(self, baseline: Baseline) -> None:
        self.baseline, self.method = baseline, baseline.method
        self._places, self._views = References(baseline, "places"), References(baseline, "views")
        self._spots = spots_by_frame(baseline)
        self._segment_sites: dict[int | None, dict[str, None]] = defaultdict(dict)
        for site in baseline.sites:
            for spot in site.views:
                self._segment_sites[baseline.segment_of(spot.frame)][site.name] = None
        self._sites = {site.name for site in baseline.sites}
        self.shortlisted: set[str] = set()
        """The sites in the views that the latest `sightings` showed the locator."""
        self._clarity = self.method.quality.judge.start()
        self._locating = self.method.locator.start(baseline.states.get(LOCATOR, {}), site_views(baseline))
        # The caches hold no reference to self, so that a finished run's views are freed at once.
        self._view = lru_cache(VIEWS_IN_MEMORY)(partial(_view, baseline, self._spots))
        self._place = lru_cache(1)(self._places.likeliest)

    def clarity(self, picture: Picture) -> float:
        """From 0 to 1: the judge's score, or just 0 or 1 where a cluster decides. Ask once for each frame, in order."""
        stage, table = self.method.quality, self.baseline.frames
        if stage.decide == "cluster" and (place := self._place(picture)):
            return float(table.informative[place.key.frame - 1])
        if stage.overruled:
            nearest = self._quality_space.distances(stack([picture.describe(stage.kernel)])).argmin()
            cluster = int(table.quality_cluster[list(self.baseline.key_frames)[nearest] - 1])
            if cluster in stage.overruled:
                return float(stage.overruled[cluster])
        return stage.judge.checked_clarity(self._clarity(picture))

    def segment(self, picture: Picture) -> int | None:
        place = self._place(picture)
        segment = int(self.baseline.frames.segment[place.key.frame - 1]) if place else NO_SEGMENT
        return None if segment == NO_SEGMENT else segment

    def sightings(self, picture: Picture) -> list[Sighting]:
        """With points in the picture."""
        self.shortlisted = set()
        if self.method.recognition.by == "view":
            return self._locate(picture, [key for key, _ in self._views.candidates(picture)])
        sites = self._segment_sites.get(self.segment(picture))
        place = self._place(picture)
        if not (place and sites):
            return []
        distances = self._views.space.original.distances(stack([picture.describe(self.method.recognition_kernel)]))
        ranked = (self._views.keys[position] for position in np.argsort(distances[0], kind="stable"))
        located = self._locate(picture, [key for key in ranked if sites.keys() & self._spots[key.frame].keys()])
        # A segment is weaker evidence than any confirmed point.
        confidence = place.score / 2
        placed = {sighting.site for sighting in located if not sighting.hunch}
        return [each for each in located if not each.hunch] + [
            Sighting(site, None, confidence, basis=Basis.LOOK) for site in sites if site not in placed
        ]

    def _locate(self, picture: Picture, keys: list[Key]) -> list[Sighting]:
        if not keys:
            return []
        views = [self._view(key) for key in self._shortlist(keys)]
        self.shortlisted = {site for view in views for site in view.sites}
        return checked(self._locating(picture, views), self._sites, picture, self.method.locator)

    def _shortlist(self, keys: list[Key]) -> list[Key]:
        """The likeliest, without letting one site's many views crowd out the others'."""
        stage, chosen = self.method.recognition, list[Key]()
        taken: Counter[str] = Counter()
        for key in keys:
            if len(chosen) < stage.shortlist and any(
                taken[site] < stage.views_a_site for site in self._spots[key.frame]
            ):
                chosen.append(key)
                taken.update(self._spots[key.frame].keys())
        return chosen

    @cached_property
    def _quality_space(self) -> Space:
        kernel = self.method.quality.kernel
        return Space(kernel, stack([frame.describe([kernel])[0] for frame in self.baseline.key_frames.values()]))
