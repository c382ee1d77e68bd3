"""Aligns a view by learned patches, then confirms the site on the tissue's fine pattern around it."""

from collections.abc import Sequence

import numpy as np

from evm_platform.sdk import Field, Kernel, Locator, Picture, Sighting, View
from evm_plugins._alignment.detail import DIMMEST, distinctive, from_detail, lighting_at, to_detail
from evm_plugins._alignment.landmark import find_landmark
from evm_plugins._alignment.patches import (
    PatchMatch,
    best_likeness,
    most_telling_first,
    ordinary_likeness,
    unit_patches,
)
from evm_plugins._alignment.refine import Alignment, refine

FEWEST_RIVALS = 3
SUREST_BY_LOOK = 0.89


class Dense(Locator):
    patches: Kernel = Field(default="dino-patches", description="Gives features for a square grid of patches.")
    views: int = Field(default=24, ge=1, le=1000, description="Compare patches with this many of the likeliest views.")
    attempts: int = Field(default=3, ge=1, le=50, description="Align at most this many views with each picture.")
    least_confidence: float = Field(default=0.5, ge=0, le=1, description="Leave out sightings that are less sure.")

    def locate(self, picture: Picture, views: Sequence[View]) -> list[Sighting]:
        rivals, views = [view for view in views if not view.sites], [view for view in views if view.sites][: self.views]
        if not views:
            return []
        patches = self._patches(picture)
        ranked = [
            views[position] for position in most_telling_first(patches, [self._patches(v.picture) for v in views])
        ]
        found: dict[str, Sighting] = {}
        tried: list[tuple[View, PatchMatch]] = []
        aligned = False
        for view in ranked:
            if len(tried) == self.attempts:
                break
            if all(site in found and found[site].confidence >= 0.9 for site in view.sites):
                continue
            tried.append((view, PatchMatch(self._patches(view.picture), patches)))
            rough = tried[-1][1].warp
            alignment = rough and refine(view.picture, picture, rough)
            if alignment and (same_place := _rising(alignment.evidence(distinctive(view.picture)), 7.0, 0.5)) >= 0.5:
                aligned = True
                for sighting in self._carried(picture, view, alignment, same_place):
                    if sighting.site not in found or sighting.confidence > found[sighting.site].confidence:
                        found[sighting.site] = sighting
        sure = [each for each in found.values() if each.confidence >= self.least_confidence]
        if not sure and len(rivals) >= FEWEST_RIVALS and (picture.moment.still or not aligned):
            ordinary = ordinary_likeness(best_likeness(patches, [self._patches(rival.picture) for rival in rivals]))
            sure = [
                each for each in self._by_look(picture, *tried[0], ordinary) if each.confidence >= self.least_confidence
            ]
        return sure

    def _carried(self, picture: Picture, view: View, alignment: Alignment, same_place: float) -> list[Sighting]:
        sightings = []
        for site, point in view.sites.items():
            if point is None:
                sightings.append(Sighting(site, None, same_place, view))
                continue
            at = to_detail(view.picture, point)
            there = alignment.warp(at[None])[0]
            carried = from_detail(picture, there)
            if picture.contains(carried):
                sightings.append(
                    Sighting(
                        site,
                        carried,
                        same_place
                        * _rising(alignment.evidence_around(at, 26), 2.7, 0.5)
                        * _rising(lighting_at(picture, there), DIMMEST, 0.03),
                        view,
                    )
                )
        return sightings

    def _by_look(self, picture: Picture, view: View, match: PatchMatch, ordinary: np.ndarray) -> list[Sighting]:
        sightings = []
        for site, point in view.sites.items():
            if point is not None:
                mark = find_landmark(match, to_detail(view.picture, point), ordinary, distinctive(view.picture))
                doubts = (
                    _rising(mark.excess, 5, 0.7),
                    _rising(mark.share, 0.15, 0.01),
                    _rising(mark.local_excess, 0.2, 0.05),
                )
                sightings.append(Sighting(site, from_detail(picture, mark.point), SUREST_BY_LOOK * min(doubts), view))
        return sightings

    def _patches(self, picture: Picture) -> np.ndarray:
        return unit_patches(picture, self.patches)


def _rising(evidence: float, even: float, scale: float) -> float:
    """A logistic curve that is one half at `even`."""
    return float(0.5 + 0.5 * np.tanh((evidence - even) / (2 * scale)))
