"""Aligns a view by the tissue's fine pattern and, where that fails, by its shape."""

from collections.abc import Sequence
from dataclasses import replace

from evm_platform.sdk import Field, Kernel, Locating, Locator, Picture, Sighting, State, View, named
from evm_plugins._alignment.aligner import Aligner, is_settled, keep_better
from evm_plugins._alignment.close_ups import CloseUps, describe_close_ups
from evm_plugins._alignment.recent import RecentViews
from evm_plugins._evidence import SURE
from evm_plugins._shape.search import ShapeSearch
from evm_plugins._shape.video import VideoSearch
from evm_plugins.kernels._dino import WEIGHTS

CLOSE_UPS_AMONG = 8
"""Close-ups are tried for the sites of this many views."""


class Dense(Locator):
    models = (WEIGHTS,)
    revision = 5

    patches: Kernel = named("dino-patches", "Gives features for a square grid of patches.")
    attempts: int = Field(default=3, ge=1, le=50, description="Align, or search by shape, so many views of each site.")
    candidates: int = Field(default=16, ge=1, le=200, description="In video, match the patches of so many views.")
    least_confidence: float = Field(default=0.6, ge=0, le=1, description="A less sure sighting gives no marker.")
    shape_interval: float = Field(
        default=1.5, ge=0, le=3600, description="In video, seconds between searches by shape while no view aligns."
    )
    recent_views: int = Field(default=2, ge=0, le=50, description="Frames of this examination to keep for each site.")

    def fit(self, views: Sequence[View], places: Sequence[Picture]) -> State:
        return describe_close_ups(views, self.patches)

    def start(self, state: State, views: Sequence[View]) -> Locating:
        close_ups = CloseUps(state, views, self.patches)
        recent = RecentViews(self._aligner, self.recent_views)
        search = VideoSearch(self._search, self.shape_interval, self.least_confidence)

        def locate(picture: Picture, views: Sequence[View]) -> list[Sighting]:
            likeliest = {site for view in views[:CLOSE_UPS_AMONG] for site in view.sites}
            ranked = self._aligner.ranked(picture, [*views, *close_ups.of(likeliest)])
            best = self._aligner.sightings(picture, ranked)
            originals = [view for view in ranked if any(view is each for each in views)]
            if picture.moment.still:
                return self._graded(picture, best, self._by_shape(picture, originals, best))
            second_hand = recent.sightings(picture, [site for site, each in best.items() if is_settled(each)])
            found = self._graded(picture, best, second_hand + search(picture, originals, best, second_hand))
            recent.add(picture, found)
            return found

        return locate

    def locate(self, picture: Picture, views: Sequence[View]) -> list[Sighting]:
        """A frame of video is only aligned, since a search by shape needs the schedule that `start` keeps."""
        ranked = self._aligner.ranked(picture, views)
        best = self._aligner.sightings(picture, ranked)
        by_shape = self._by_shape(picture, ranked, best) if picture.moment.still else []
        return [each for each in self._graded(picture, best, by_shape) if not each.hunch]

    @property
    def _aligner(self) -> Aligner:
        return Aligner(self.patches, self.attempts, self.candidates)

    @property
    def _search(self) -> ShapeSearch:
        return ShapeSearch(self.patches, self.attempts)

    def _by_shape(self, picture: Picture, ranked: Sequence[View], aligned: dict[str, Sighting]) -> list[Sighting]:
        """Of each site that no alignment has placed surely, or outside the field."""
        settled = {site for site, each in aligned.items() if each.confidence >= SURE or _is_outside(each, picture)}
        found = []
        for site in dict.fromkeys(site for view in ranked for site in view.sites if site not in settled):
            if result := self._search(picture, site, [view for view in ranked if site in view.sites]):
                found.append(result.sighting)
        return found

    def _graded(self, picture: Picture, aligned: dict[str, Sighting], others: list[Sighting]) -> list[Sighting]:
        best = dict(aligned)
        for sighting in others:
            keep_better(best, sighting)
        in_field = [each for each in best.values() if not _is_outside(each, picture)]
        return [replace(each, hunch=each.confidence < self.least_confidence) for each in in_field]


def _is_outside(sighting: Sighting, picture: Picture) -> bool:
    return sighting.point is not None and not picture.contains(sighting.point)
