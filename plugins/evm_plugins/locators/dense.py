"""Aligns a view by learned patches and the tissue's fine pattern, and knows a site that stands out by its look."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from evm_platform.sdk import Field, Kernel, Locating, Locator, Picture, Sighting, State, View, named
from evm_plugins._alignment.aligner import Aligner, keep_better
from evm_plugins._alignment.close_ups import CloseUps, describe_close_ups
from evm_plugins._alignment.recent import RecentViews
from evm_plugins._look.finder import LookFinder, learn_looks
from evm_plugins._tuning import Aligning, Looking, Placing, Remembering

CLOSE_UPS_AMONG = 8
"""Close-ups are tried for the sites of this many views."""


class Dense(Locator):
    revision = 4

    patches: Kernel = named("dino-patches", "Gives features for a square grid of patches.")
    scene: Kernel = named("dino-scene", "Gives the mean of the early tokens from which looks are learnt.")
    attempts: int = Field(default=3, ge=1, le=50, description="Align at most this many views of each site.")
    failures: int = Field(default=3, ge=1, le=100, description="In video, stop after so many views that do not align.")
    candidates: int = Field(
        default=16, ge=1, le=200, description="In video, match the patches of so many views at most."
    )
    least_confidence: float = Field(default=0.5, ge=0, le=1, description="Sightings that are less sure are hunches.")
    aligning: Aligning = Field(default=Aligning(), description="When a view and a picture show the same place.")
    placing: Placing = Field(default=Placing(), description="The confidence and the radius of an aligned point.")
    recent: Remembering = Field(default=Remembering(), description="Views from the present examination.")
    look: Looking = Field(default=Looking(), description="Finding a site by its look.")

    def fit(self, views: Sequence[View], places: Sequence[Picture]) -> State:
        close_ups = describe_close_ups(views, self.aligning.zoom, self.patches)
        return close_ups | learn_looks(views, places, self.scene, self.look)

    def start(self, state: State, views: Sequence[View]) -> Locating:
        close_ups = CloseUps(state, views, self.aligning.zoom, self.patches)
        looks = LookFinder(state, views, self.scene, self.patches, self.look)
        return partial(self._by_all_means, looks, close_ups, RecentViews(self._aligner(), self.recent))

    def locate(self, picture: Picture, views: Sequence[View]) -> list[Sighting]:
        """By alignment alone, since a look must first be learnt."""
        return [each for each in self._graded(picture, self._aligner().sightings(picture, views)) if not each.hunch]

    def _by_all_means(
        self, looks: LookFinder, close_ups: CloseUps, recent: RecentViews, picture: Picture, views: Sequence[View]
    ) -> list[Sighting]:
        likeliest = {site for view in views[:CLOSE_UPS_AMONG] for site in view.sites}
        best = self._aligner().sightings(picture, [*views, *close_ups.of(likeliest)])
        for sighting in recent.sightings(picture, best):
            keep_better(best, sighting)
        recent.add(picture, best.values())
        for sighting in looks.sightings(picture, best, self.least_confidence):
            keep_better(best, sighting)
        return self._graded(picture, best)

    def _aligner(self) -> Aligner:
        return Aligner(self.patches, self.aligning, self.placing, self.attempts, self.failures, self.candidates)

    def _graded(self, picture: Picture, best: dict[str, Sighting]) -> list[Sighting]:
        in_field = [each for each in best.values() if each.point is None or picture.contains(each.point)]
        return [replace(each, hunch=each.confidence < self.least_confidence) for each in in_field]
