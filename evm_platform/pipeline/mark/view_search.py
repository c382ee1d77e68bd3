"""Finds a marked site in the baseline's other key frames, so that it is known from many sides."""

import heapq
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from evm_platform.base.arrays import stack
from evm_platform.baseline.model import Baseline
from evm_platform.baseline.sites import Site, Spot
from evm_platform.baseline.views import informative_frames, view_of
from evm_platform.examination.picture import Picture
from evm_platform.stages.sightings import View, checked
from evm_platform.stages.space import Space

VIEWS_A_TRY = 2
SMALLEST_SIZE = 0.3
"""A pixel's error in a far view grows to many in the near views that are found from it."""
FAILURES_IN_A_ROW = 12
"""The key frames that are left are then too unlike the views to be worth trying."""
PICTURES_KEPT = 48
"""Neighbouring sites try the same key frames, and need not prepare them again."""


@dataclass(frozen=True)
class Known:
    """A key frame in which the site is marked, or has been found."""

    spot: Spot
    view: View
    distances: np.ndarray
    """To each informative key frame."""
    size: float
    """Of the tissue at the site, as a multiple of its size where it was marked."""


@dataclass(frozen=True)
class Growth:
    site: Site
    kept: list[Known]
    """The marks, and then the most varied of the other views."""
    spare: list[Known]
    """The views that were found but not kept."""
    tries: int

    @property
    def found(self) -> list[Spot]:
        return sorted((each.spot for each in self.kept[len(self.site.marks) :]), key=lambda spot: spot.frame)


class ViewSearch:
    """Grows outwards from the marks, always trying the key frame that is most like a view so far.

    Each site grows by itself, so its views do not depend on which other sites there are.
    """

    def __init__(self, baseline: Baseline) -> None:
        self.baseline, self.method = baseline, baseline.method
        self._numbers = informative_frames(baseline)
        self._picture = lru_cache(PICTURES_KEPT)(lambda number: baseline.key_frames[number].picture())

    def grow(self, site: Site) -> Growth:
        settings = self.method.views
        known = [self._known(site, spot, 1) for spot in site.marks]
        untried = ~np.isin(self._numbers, [spot.frame for spot in site.marks])
        tries = failures = 0
        while settings.most and untried.any() and tries < settings.tries and failures < FAILURES_IN_A_ROW:
            position = int(np.where(untried, _gaps(known), np.inf).argmin())
            untried[position] = False
            nearest = heapq.nsmallest(VIEWS_A_TRY, known, key=lambda each: each.distances[position])
            found = self._try(site, self._numbers[position], nearest)
            known += found
            tries, failures = tries + 1, 0 if found else failures + 1

        kept, spare = known[: len(site.marks)], known[len(site.marks) :]
        for _ in range(min(settings.most, len(spare))):
            gaps = _gaps(kept)[[self._numbers.index(each.spot.frame) for each in spare]]
            kept.append(spare.pop(int(gaps.argmax())))
        return Growth(site, kept, spare, tries)

    def _try(self, site: Site, number: int, sources: list[Known]) -> list[Known]:
        picture, locator = self._picture(number), self.method.locator
        sightings = locator.locate(picture, [each.view for each in sources])
        for sighting in checked(sightings, [site.name], picture, locator):
            size = sighting.zoom * next((each.size for each in sources if each.view is sighting.view), 1)
            if not sighting.hunch and sighting.confidence >= self.method.views.confidence and size >= SMALLEST_SIZE:
                x, y = picture.placement.to_frame(sighting.point) if sighting.point else (None, None)
                return [self._known(site, Spot(frame=number, x=x, y=y), size, picture)]
        return []

    def _known(self, site: Site, spot: Spot, size: float, picture: Picture | None = None) -> Known:
        """`picture` is the frame's, if it has been worked on already."""
        distances = self._distances(spot.frame)
        marked = [site.name] if spot in site.marks else []
        view = view_of(self.baseline.key_frames[spot.frame], {site.name: spot}, marked=marked)
        return Known(spot, replace(view, picture=picture) if picture else view, distances, size)

    def _distances(self, number: int) -> np.ndarray:
        if not (self._numbers and self.method.views.most):
            return np.zeros(0)
        return self._space.distances(stack([self._describe(number)]))[0]

    def _describe(self, number: int) -> np.ndarray:
        return self.baseline.key_frames[number].describe(list(self.method.stored_kernels.values()))[0]

    @cached_property
    def _space(self) -> Space:
        return Space(self.method.recognition_kernel, stack([self._describe(number) for number in self._numbers]))


def _gaps(known: list[Known]) -> np.ndarray:
    """How unlike every known view each key frame is."""
    return np.min([each.distances for each in known], axis=0)
