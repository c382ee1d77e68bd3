"""Looks for one site by its look: whether a picture shows it, and where."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from evm_platform.sdk import Kernel, Picture, Sighting, View
from evm_plugins._alignment.detail import from_detail, pixels_of
from evm_plugins._alignment.placing import probability
from evm_plugins._look.appearance import Appearance, Example
from evm_plugins._look.arrangement import arrangement
from evm_plugins._look.detector import effort, peak
from evm_plugins._look.resemblance import Resemblance, Samples
from evm_plugins._look.scenes import closeness
from evm_plugins._look.spots import spot
from evm_plugins._tuning import SURE, Looking


class Seeker:
    def __init__(
        self, site: str, look: Appearance, views: Sequence[View], scene: Kernel, patches: Kernel, tuning: Looking
    ) -> None:
        self._site, self._look, self._views = site, look, [view for view in views if view.sites.get(site)]
        self._scene, self._patches, self._tuning = scene, patches, tuning

    def sighting(self, picture: Picture) -> Sighting | None:
        """However weak. The cheapest signs come first, so that few pictures need the second half of the network."""
        look, tuning = self._look, self._tuning
        cosines = look.scenes.cosines(picture.describe(self._scene))
        scene = float(closeness(cosines.max()))
        unlike_elsewhere = tuning.elsewhere_weight * (scene - look.bar)
        if scene < tuning.least_scene or unlike_elsewhere < tuning.faintest:
            return None
        resemblance = Resemblance(self._samples, picture)
        by_scene = tuning.scene_weight * (scene - tuning.even)
        if by_scene + self._by_patches(resemblance.anywhere()) < tuning.faintest:
            return None
        point, height, second = peak(picture, look.detector)
        arranged = max((arrangement(*offsets, tuning) for offsets in resemblance.offsets(point)), default=0)
        pinned = tuning.pinned_weight * (arranged + height - tuning.pinned_even)
        alike = by_scene + self._by_patches(resemblance.around(point)) + self._by_spot(picture, point) + pinned
        in_view = tuning.peak_weight * (height - tuning.second_peak * second - tuning.peak_even)
        # Plain mucosa has its like all over the picture, so only what pins it down can tell which is the site.
        right_there = pinned - tuning.effort_weight * (effort(look.detector) - tuning.usual_effort)
        # The tissue is just as alike when a fold hides the lesion, so no sign makes up for another.
        log_odds = -np.logaddexp.reduce([-alike, -in_view, -right_there, -unlike_elsewhere])
        # The first scenes of a look are those of its views.
        nearest = self._views[int(cosines[: len(self._views)].argmax())]
        confidence, radius = (SURE - 0.01) * probability(log_odds), pixels_of(picture, tuning.radius)
        return Sighting(self._site, from_detail(picture, point), confidence, nearest, radius=radius, basis="look")

    @cached_property
    def _samples(self) -> Samples:
        examples = [Example.of(self._views[position], self._site) for position in self._look.samples]
        return Samples(examples, self._patches, self._tuning.surroundings)

    def _by_patches(self, resemblance: float) -> float:
        return self._tuning.patch_weight * (resemblance - self._tuning.patch_even)

    def _by_spot(self, picture: Picture, point: np.ndarray) -> float:
        cosine = (self._look.spots @ spot(picture, point, self._tuning.width)).max()
        return self._tuning.spot_weight * (float(closeness(cosine)) - self._tuning.spot_even)
