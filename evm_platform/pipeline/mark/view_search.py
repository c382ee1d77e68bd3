"""Finds a marked site in the baseline's other key frames, so that it is known from many sides."""

import heapq
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evm_platform.base.arrays import stack
from evm_platform.baseline.model import Baseline
from evm_platform.baseline.sites import Site, Spot
from evm_platform.pipeline.recognition import view_of
from evm_platform.stages.sightings import View, checked
from evm_platform.stages.space import Space

VIEWS_A_TRY = 3
SMALLEST_SIZE = 0.3
"""A pixel's error in a far view grows to many in the near views that are found from it."""


@dataclass(frozen=True)
class _Known:
    spot: Spot
    view: View
    distances: np.ndarray
    """To each informative key frame."""
    size: float
    """Of the tissue at the site, as a multiple of its size where it was marked."""


class ViewSearch:
    """Grows outwards from the marks, always trying the key frame that is most like a view so far."""

    def __init__(self, baseline: Baseline) -> None:
        self.baseline, self.method = baseline, baseline.method
        self._numbers = [number for number in baseline.key_frames if baseline.frames.informative[number - 1]]

    def find(self, site: Site) -> list[Spot]:
        settings = self.method.views
        if not (self._numbers and site.marks and settings.most):
            return []
        known = [self._known(site, spot, 1) for spot in site.marks]
        untried = ~np.isin(self._numbers, [spot.frame for spot in site.marks])
        for _ in range(min(settings.tries, int(untried.sum()))):
            position = int(np.where(untried, _gaps(known), np.inf).argmin())
            untried[position] = False
            nearest = heapq.nsmallest(VIEWS_A_TRY, known, key=lambda each: each.distances[position])
            known += self._try(site, self._numbers[position], nearest)

        kept, found = known[: len(site.marks)], known[len(site.marks) :]
        for _ in range(min(settings.most, len(found))):
            gaps = _gaps(kept)[[self._numbers.index(each.spot.frame) for each in found]]
            kept.append(found.pop(int(gaps.argmax())))
        return sorted((each.spot for each in kept[len(site.marks) :]), key=lambda spot: spot.frame)

    def _try(self, site: Site, number: int, sources: list[_Known]) -> list[_Known]:
        picture, locator = self.baseline.key_frames[number].picture(), self.method.locator
        for sighting in checked(
            locator.locate(picture, [each.view for each in sources]), [site.name], picture, locator
        ):
            size = sighting.zoom * next((each.size for each in sources if each.view is sighting.view), 1)
            if sighting.confidence >= self.method.views.confidence and size >= SMALLEST_SIZE:
                x, y = picture.placement.to_frame(sighting.point) if sighting.point else (None, None)
                return [self._known(site, Spot(frame=number, x=x, y=y), size)]
        return []

    def _known(self, site: Site, spot: Spot, size: float) -> _Known:
        distances = self._space.distances(stack([self._describe(spot.frame)]))[0]
        return _Known(spot, view_of(self.baseline.key_frames[spot.frame], {site.name: spot}), distances, size)

    def _describe(self, number: int) -> np.ndarray:
        return self.baseline.key_frames[number].describe(list(self.method.stored_kernels.values()))[0]

    @cached_property
    def _space(self) -> Space:
        return Space(self.method.recognition_kernel, stack([self._describe(number) for number in self._numbers]))


def _gaps(known: list[_Known]) -> np.ndarray:
    """How unlike every known view each key frame is."""
    return np.min([each.distances for each in known], axis=0)
