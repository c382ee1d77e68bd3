"""Finds a marked site in the baseline's other key frames, so that it is known from many sides."""

import heapq
from functools import cached_property

import numpy as np

from evm_platform.baseline import Baseline
from evm_platform.recognition import view_of
from evm_platform.sightings import View, checked
from evm_platform.sites import Site, Spot
from evm_platform.space import Space, stack

VIEWS_A_TRY = 3


class ViewSearch:
    """Grows outwards from the marks, always trying the key frame that is most like a view so far."""

    def __init__(self, baseline: Baseline) -> None:
        self.baseline, self.method = baseline, baseline.method
        self._numbers = [number for number in baseline.key_frames if baseline.frames.informative[number - 1]]

    def find(self, site: Site) -> list[Spot]:
        settings = self.method.views
        if not (self._numbers and settings.most):
            return []
        spots = {spot.frame: spot for spot in site.marks}
        views = {spot.frame: self._view(site, spot) for spot in site.marks}
        distances = {number: self._distances(number) for number in views}
        untried = ~np.isin(self._numbers, list(views))
        for _ in range(min(settings.tries, int(untried.sum())) if views else 0):
            position = int(np.where(untried, np.min(list(distances.values()), axis=0), np.inf).argmin())
            untried[position] = False
            nearest = heapq.nsmallest(VIEWS_A_TRY, views, key=lambda number: distances[number][position])
            number = self._numbers[position]
            if spot := self._try(site, number, [views[each] for each in nearest]):
                spots[number], views[number], distances[number] = spot, self._view(site, spot), self._distances(number)
        return [spots[number] for number in self._most_varied(distances, [spot.frame for spot in site.marks])]

    def _try(self, site: Site, number: int, views: list[View]) -> Spot | None:
        picture, locator = self.baseline.key_frames[number].picture(), self.method.locator
        for sighting in checked(locator.locate(picture, views), [site.name], picture, locator):
            if sighting.confidence >= self.method.views.confidence:
                x, y = picture.placement.to_frame(sighting.point) if sighting.point else (None, None)
                return Spot(frame=number, x=x, y=y)
        return None

    def _most_varied(self, distances: dict[int, np.ndarray], marked: list[int]) -> list[int]:
        chosen: list[int] = []
        left = {number: self._numbers.index(number) for number in distances if number not in marked}
        while left and len(chosen) < self.method.views.most:
            gaps = np.min([distances[number] for number in marked + chosen], axis=0)
            chosen.append(max(left, key=lambda number: gaps[left[number]]))
            del left[chosen[-1]]
        return sorted(chosen)

    def _view(self, site: Site, spot: Spot) -> View:
        return view_of(self.baseline.key_frames[spot.frame], {site.name: spot})

    def _describe(self, number: int) -> np.ndarray:
        return self.baseline.key_frames[number].describe(list(self.method.stored_kernels.values()))[0]

    def _distances(self, number: int) -> np.ndarray:
        return self._space.distances(stack([self._describe(number)]))[0]

    @cached_property
    def _space(self) -> Space:
        return Space(self.method.recognition_kernel, stack([self._describe(number) for number in self._numbers]))
