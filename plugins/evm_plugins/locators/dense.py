"""Aligns a view by learned patches and the tissue's fine pattern, and knows a site that stands out by its look."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from evm_platform.sdk import Field, Kernel, Locating, Locator, Picture, Sighting, State, View, named
from evm_plugins._alignment import placing
from evm_plugins._alignment.detail import from_detail, to_detail
from evm_plugins._alignment.patches import PatchMatch, most_telling_first, unit_patches
from evm_plugins._alignment.refine import refine
from evm_plugins._alignment.warp import Warp
from evm_plugins._look.finder import LookFinder, learn_looks
from evm_plugins._tuning import SURE, Aligning, Looking, Placing

ROUGH_CONFIDENCE = 0.05
"""The most for a point that rests on patch matches alone. It only serves to rank the frames of a site not seen."""


class Dense(Locator):
    uses_rivals = False
    revision = 2

    patches: Kernel = named("dino-patches", "Gives features for a square grid of patches.")
    scene: Kernel = named("dino-scene", "Gives the mean of the early tokens from which looks are learnt.")
    attempts: int = Field(default=3, ge=1, le=50, description="Align at most this many views of each site.")
    failures: int = Field(default=3, ge=1, le=100, description="In video, stop after so many views that do not align.")
    least_confidence: float = Field(default=0.5, ge=0, le=1, description="Sightings that are less sure are hunches.")
    aligning: Aligning = Field(default=Aligning(), description="When a view and a picture show the same place.")
    placing: Placing = Field(default=Placing(), description="The confidence and the radius of an aligned point.")
    look: Looking = Field(default=Looking(), description="Finding a site by its look.")

    def fit(self, views: Sequence[View], places: Sequence[Picture]) -> State:
        return learn_looks(views, places, self.scene, self.look)

    def start(self, state: State, views: Sequence[View]) -> Locating:
        return partial(self._by_all_means, LookFinder(state, views, self.scene, self.look))

    def locate(self, picture: Picture, views: Sequence[View]) -> list[Sighting]:
        """By alignment alone, since a look must first be learnt."""
        return [each for each in self._graded(picture, self._aligned(picture, views)) if not each.hunch]

    def _by_all_means(self, looks: LookFinder, picture: Picture, views: Sequence[View]) -> list[Sighting]:
        best = self._aligned(picture, views)
        # An alignment also knows when the site lies outside the field, where its look would find something else.
        settled = [site for site, each in best.items() if each.confidence >= self.least_confidence]
        for sighting in looks.sightings(picture, settled):
            _keep_better(best, sighting)
        return self._graded(picture, best)

    def _aligned(self, picture: Picture, views: Sequence[View]) -> dict[str, Sighting]:
        """The best sighting of each site. A view that aligns costs the other sites nothing."""
        best: dict[str, Sighting] = {}
        failures = 0
        for view, match in self._matches(picture, views):
            if all(site in best and best[site].confidence >= SURE for site in view.sites):
                continue
            if (rough := match.warp()) is None:
                continue
            for sighting in _roughly(picture, view, rough, match.agreeing):
                _keep_better(best, sighting)
            if match.agreeing < self.aligning.fewest_matches:
                break
            alignment = refine(view.picture, picture, rough, self.aligning)
            if alignment:
                for sighting in placing.sightings(alignment, view, picture, self.aligning, self.placing):
                    _keep_better(best, sighting)
            failures += not alignment or placing.same_place(alignment, self.aligning) < 0.5
            if failures >= self.failures and not picture.moment.still:
                break
        return best

    def _matches(self, picture: Picture, views: Sequence[View]) -> list[tuple[View, PatchMatch]]:
        """Each site's likeliest views, those with the most agreeing matches first."""
        likely = [view for view in views if view.sites]
        if not likely:
            return []
        patches, described = (
            unit_patches(picture, self.patches),
            [unit_patches(v.picture, self.patches) for v in likely],
        )
        matches, taken = [], Counter[str]()
        for position in most_telling_first(patches, described):
            view = likely[position]
            if any(taken[site] < self.attempts for site in view.sites):
                taken.update(view.sites.keys())
                matches.append((view, PatchMatch(described[position], patches)))
        return sorted(matches, key=lambda pair: -pair[1].agreeing)

    def _graded(self, picture: Picture, best: dict[str, Sighting]) -> list[Sighting]:
        in_field = [each for each in best.values() if each.point is None or picture.contains(each.point)]
        return [replace(each, hunch=each.confidence < self.least_confidence) for each in in_field]


def _roughly(picture: Picture, view: View, rough: Warp, agreeing: int) -> Iterator[Sighting]:
    confidence = ROUGH_CONFIDENCE * agreeing / (agreeing + len(rough.source))
    for site, point in view.sites.items():
        there = point and from_detail(picture, rough(to_detail(view.picture, point)[None])[0])
        yield Sighting(site, there, confidence, view, basis="look")


def _keep_better(best: dict[str, Sighting], sighting: Sighting) -> None:
    if sighting.site not in best or sighting.confidence > best[sighting.site].confidence:
        best[sighting.site] = sighting
