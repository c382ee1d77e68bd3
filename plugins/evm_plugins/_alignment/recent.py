"""Frames of this examination in which a site was confirmed, as further views of it.

They have its light, its scope and today's tissue, so they align where the earlier examination's views no longer do.
"""

import math
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from evm_platform.sdk import Picture, Sighting, View
from evm_plugins._alignment.aligner import Aligner, is_aligned, is_settled
from evm_plugins._alignment.detail import pixels_of
from evm_plugins._tuning import SURE, Remembering


class Memory(NamedTuple):
    view: View
    sightings: dict[str, Sighting]
    """Those that made it a view."""


class RecentViews:
    def __init__(self, aligner: Aligner, tuning: Remembering) -> None:
        # The light and the lens agree everywhere, so only the site's own pattern shows that it is there.
        strict = aligner.aligning.model_copy(update={"own_evidence": tuning.own_evidence})
        self._aligner = replace(aligner, aligning=strict, attempts=tuning.attempts, failures=tuning.attempts)
        self._memories: deque[Memory] = deque(maxlen=tuning.most)
        self._tuning = tuning

    def add(self, picture: Picture, sightings: Iterable[Sighting]) -> None:
        exact = {each.site: each for each in sightings if self._is_exact(each, picture)}
        just_kept = {site for view in self._latest(picture, self._tuning.spacing) for site in view.sites}
        if picture.moment.still or exact.keys() <= just_kept:
            return
        bare, kernel = picture.bare(), self._aligner.patches
        bare.memo[kernel.key] = picture.describe(kernel)
        self._memories.append(Memory(View(bare, {site: each.point for site, each in exact.items()}), exact))

    def sightings(self, picture: Picture, direct: Mapping[str, Sighting]) -> list[Sighting]:
        """Only of sites that the `direct` sightings leave in doubt, so that errors seldom add up."""
        if picture.moment.still:
            return []
        settled = {site for site, each in direct.items() if is_aligned(each) and is_settled(each, 1)}
        views = [view for view in self._latest(picture, self._tuning.lasting) if view.sites.keys() - settled]
        found = self._aligner.sightings(picture, views).values()
        confirmed = [each for each in found if each.basis == "pattern" and each.site not in settled]
        return [_corrected(self._second_hand(each), direct.get(each.site)) for each in confirmed]

    def _is_exact(self, sighting: Sighting, picture: Picture) -> bool:
        if not (sighting.point and sighting.radius and picture.contains(sighting.point)):
            return False
        return sighting.confidence >= SURE and sighting.radius <= pixels_of(picture, self._tuning.widest)

    def _latest(self, picture: Picture, seconds: float) -> list[View]:
        return [view for view, _ in self._memories if 0 <= picture.moment.time - view.picture.moment.time < seconds]

    def _second_hand(self, sighting: Sighting) -> Sighting:
        """It is no surer or more exact than the sighting that made its view, and rests on what that did."""
        first = next(each for each in self._memories if each.view is sighting.view).sightings[sighting.site]
        return replace(
            first,
            point=sighting.point,
            confidence=sighting.confidence * first.confidence,
            radius=math.hypot(sighting.radius or 0, sighting.zoom * (first.radius or 0)),
            zoom=sighting.zoom * first.zoom,
        )


def _corrected(second_hand: Sighting, direct: Sighting | None) -> Sighting:
    """It repeats whatever error its view had, so a direct point that is as exact takes its place."""
    if direct and direct.radius and direct.radius <= (second_hand.radius or 0):
        return replace(second_hand, point=direct.point, radius=direct.radius)
    return second_hand
