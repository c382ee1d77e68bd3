"""Frames of this examination in which a site was surely found, as further views of it.

They have its light, its scope and today's tissue, so they align where the earlier examination's views do not.
"""

import math
from collections import defaultdict, deque
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import NamedTuple

from evm_platform.sdk import Picture, Sighting, View
from evm_plugins._alignment.aligner import Aligner
from evm_plugins._alignment.detail import pixels_of
from evm_plugins._evidence import SURE

SPACING = 0.5
"""Seconds between two views of one site."""
CONFIRMING = 3
"""The light and the lens agree everywhere, so it takes more of the site's own pattern to show that it is there."""
ATTEMPTS = 2
WIDEST = 12
"""A sighting with a larger radius makes no view. Radii add up from view to view, so this bounds their drift."""


class Recent(NamedTuple):
    view: View
    sighting: Sighting
    """The one that made it a view."""


class RecentViews:
    def __init__(self, aligner: Aligner, most: int) -> None:
        """It keeps the latest `most` of each site."""
        self._aligner = replace(aligner, confirming=CONFIRMING, attempts=ATTEMPTS, candidates=ATTEMPTS)
        self._kept: dict[str, deque[Recent]] = defaultdict(lambda: deque(maxlen=most))

    def add(self, picture: Picture, sightings: Iterable[Sighting]) -> None:
        fresh = [each for each in sightings if self._is_worth_keeping(each, picture)]
        if not fresh:
            return
        bare, kernel = picture.bare(), self._aligner.patches
        bare.memo[kernel.key] = picture.describe(kernel)
        for sighting in fresh:
            self._kept[sighting.site].append(Recent(View(bare, {sighting.site: sighting.point}), sighting))

    def sightings(self, picture: Picture, settled: Collection[str]) -> list[Sighting]:
        views = [recent.view for site, kept in self._kept.items() if site not in settled for recent in kept]
        found = self._aligner.sightings(picture, self._aligner.ranked(picture, views)).values()
        return [self._second_hand(each) for each in found if each.basis.confirmed]

    def _is_worth_keeping(self, sighting: Sighting, picture: Picture) -> bool:
        kept = self._kept[sighting.site]
        if kept and abs(picture.moment.time - kept[-1].view.picture.moment.time) < SPACING:
            return False
        if not (sighting.point and sighting.radius and picture.contains(sighting.point)):
            return False
        return sighting.confidence >= SURE and sighting.radius <= pixels_of(picture, WIDEST)

    def _second_hand(self, sighting: Sighting) -> Sighting:
        """It is no surer or more exact than the sighting that made its view, and rests on what that did."""
        first = next(recent.sighting for recent in self._kept[sighting.site] if recent.view is sighting.view)
        return replace(
            first,
            point=sighting.point,
            confidence=sighting.confidence * first.confidence,
            radius=math.hypot(sighting.radius or 0, sighting.zoom * (first.radius or 0)),
            zoom=sighting.zoom * first.zoom,
        )
