"""When to search a video by shape, for which site, and at which rotations.

A search costs as much as several quick detections. It need only bridge the years and the light once, since the frame
in which it succeeds becomes a view.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import cycle

from evm_platform.sdk import Picture, Sighting, View
from evm_plugins._evidence import SURE
from evm_plugins._shape.likeness import resemblance
from evm_plugins._shape.proposals import ROTATIONS, site_in
from evm_plugins._shape.search import Mirror, ShapeSearch

PROMISING = 0.12
"""A search that comes out at this confidence or more is repeated at the next detection."""
SCENE_WIDTH, ALIKE, HASTE = 50, 0.46, 5
"""While the picture resembles a site's surroundings this much, searches come so many times as often."""


class VideoSearch:
    def __init__(self, search: ShapeSearch, interval: float, enough: float) -> None:
        """A sighting with `enough` confidence gives a marker."""
        self._search, self._interval, self._enough = search, interval, enough
        self._rested_since = math.inf
        self._best_rotation, self._rotations = 0, cycle(ROTATIONS)
        self._promising: set[str] = set()
        """The sites that the last detection placed, or came near to."""
        self._mirrors: dict[str, Mirror | None] = {}
        """From the search that found a site surely, for as long as that site stays promising."""

    def __call__(
        self, picture: Picture, ranked: Sequence[View], aligned: Mapping[str, Sighting], second_hand: list[Sighting]
    ) -> list[Sighting]:
        """`aligned` come from the earlier examination's views, and `second_hand` from this one's."""
        if not picture.informative:
            return []
        if self._rested_since > picture.moment.time:
            # At the start, and after a jump back, only a picture that is alike is searched at once.
            self._rested_since = picture.moment.time - self._interval / HASTE
        placed = {each.site for each in (*aligned.values(), *second_hand) if each.confidence >= self._enough}
        promising, self._promising = self._promising - placed, placed
        self._mirrors = {site: mirror for site, mirror in self._mirrors.items() if site in promising | placed}
        if aligned:
            # Where one view aligns in this light, the others would.
            self._rested_since = picture.moment.time
            return []
        sought = [(site, view) for view in ranked for site in view.sites if site not in placed]
        if not sought:
            return []
        site, view = next((pair for pair in sought if pair[0] in promising), sought[0])
        views = [each for each in ranked if site in each.sites]
        alike = resemblance(view.picture, site_in(view, site), picture, self._search.patches, SCENE_WIDTH) >= ALIKE
        rested = self._rested_since <= picture.moment.time - self._interval / (HASTE if alike else 1)
        if not (rested or site in promising):
            return []
        self._rested_since = picture.moment.time
        return self._searched(picture, site, views if alike or site in promising else views[:1])

    def _searched(self, picture: Picture, site: str, views: list[View]) -> list[Sighting]:
        """At the rotation that served last, since a scope rotates slowly, and at each of the others in turn."""
        other = next(each for each in self._rotations if each != self._best_rotation)
        if not (result := self._search(picture, site, views, (self._best_rotation, other), self._mirrors.get(site))):
            return []
        if result.sighting.confidence >= PROMISING:
            self._promising.add(site)
            self._best_rotation = result.rotation
        if result.sighting.confidence >= SURE:
            self._mirrors[site] = result.mirror
        return [result.sighting]
