"""Aligns a view by learned patches, then confirms the site on the tissue's fine pattern around it."""

from collections.abc import Sequence

import numpy as np

from evm_platform.sdk import Field, Kernel, Locator, Picture, Sighting, View, named
from evm_plugins._alignment.confidence import SURE, by_look, same_place, site_confirmed
from evm_plugins._alignment.detail import distinctive, from_detail, lighting_at, to_detail
from evm_plugins._alignment.landmark import find_landmark
from evm_plugins._alignment.patches import PatchMatch, most_telling_first, ordinary_likeness, unit_patches
from evm_plugins._alignment.refine import refine

FEWEST_RIVALS = 3
SITE_WIDTH = 26


class Dense(Locator):
    patches: Kernel = named("dino-patches", "Gives features for a square grid of patches.")
    attempts: int = Field(default=3, ge=1, le=50, description="Align at most this many views with each picture.")
    least_confidence: float = Field(default=0.5, ge=0, le=1, description="Leave out sightings that are less sure.")

    def locate(self, picture: Picture, views: Sequence[View]) -> list[Sighting]:
        rivals, likely = [view for view in views if not view.sites], [view for view in views if view.sites]
        if not likely:
            return []
        order = most_telling_first(self._patches(picture), [self._patches(v.picture) for v in likely])
        ranked = [likely[position] for position in order]
        found = self._by_pattern(picture, ranked)
        if not found and len(rivals) >= FEWEST_RIVALS:
            found = self._by_look(picture, ranked[0], rivals)
        return found

    def _by_pattern(self, picture: Picture, views: list[View]) -> list[Sighting]:
        best: dict[str, Sighting] = {}
        attempts = 0
        for view in views:
            if all(site in best and best[site].confidence >= SURE for site in view.sites):
                continue
            for sighting in self._aligned(picture, view):
                if sighting.site not in best or sighting.confidence > best[sighting.site].confidence:
                    best[sighting.site] = sighting
            if (attempts := attempts + 1) == self.attempts:
                break
        return self._sure_enough(picture, list(best.values()))

    def _aligned(self, picture: Picture, view: View) -> list[Sighting]:
        rough = self._match(picture, view).warp()
        alignment = refine(view.picture, picture, rough) if rough else None
        if alignment is None or (place := same_place(alignment.evidence(distinctive(view.picture)))) < 0.5:
            return []
        sightings = []
        for site, point in view.sites.items():
            if point is None:
                sightings.append(Sighting(site, None, place, view))
                continue
            here = to_detail(view.picture, point)
            if (there := alignment.settle(here, distinctive(view.picture))) is None:
                continue
            confidence = place * site_confirmed(
                alignment.evidence_around(here, SITE_WIDTH), lighting_at(picture, there)
            )
            sightings.append(Sighting(site, from_detail(picture, there), confidence, view, alignment.warp.zoom(here)))
        return sightings

    def _by_look(self, picture: Picture, view: View, rivals: list[View]) -> list[Sighting]:
        match, sightings = self._match(picture, view), []
        matched = self._patches(picture)[match.in_picture]
        ordinary = ordinary_likeness(matched, [self._patches(rival.picture) for rival in rivals])
        for site, point in view.sites.items():
            here = to_detail(view.picture, point) if point else None
            landmark = find_landmark(match, here, ordinary, distinctive(view.picture))
            there = None if landmark.point is None else from_detail(picture, landmark.point)
            sightings.append(Sighting(site, there, by_look(landmark, picture.moment.still), view))
        return self._sure_enough(picture, sightings)

    def _sure_enough(self, picture: Picture, sightings: list[Sighting]) -> list[Sighting]:
        sure = [each for each in sightings if each.confidence >= self.least_confidence]
        return [each for each in sure if each.point is None or picture.contains(each.point)]

    def _match(self, picture: Picture, view: View) -> PatchMatch:
        return PatchMatch(self._patches(view.picture), self._patches(picture))

    def _patches(self, picture: Picture) -> np.ndarray:
        return unit_patches(picture, self.patches)
