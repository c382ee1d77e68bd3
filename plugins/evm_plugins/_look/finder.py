"""The looks of all of a baseline's sites: how they are kept in its state, and used on a new picture."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields

import numpy as np

from evm_platform.sdk import Kernel, Picture, Sighting, State, View
from evm_plugins._alignment.detail import from_detail, pixels_of
from evm_plugins._alignment.placing import probability
from evm_plugins._look.appearance import Appearance
from evm_plugins._look.learning import learn
from evm_plugins._tuning import SURE, Looking

PARTS = [part.name for part in fields(Appearance)]


def learn_looks(views: Sequence[View], places: Sequence[Picture], scene: Kernel, tuning: Looking) -> State:
    state: State = {}
    for number, site in enumerate(_sites(views)):
        if look := learn(site, views, places, scene, tuning):
            state |= {f"{number}.{part}": getattr(look, part) for part in PARTS}
    return state


class LookFinder:
    def __init__(self, state: State, views: Sequence[View], scene: Kernel, tuning: Looking) -> None:
        self._scene, self._tuning = scene, tuning
        self._looks = {
            site: Appearance(*(state[f"{number}.{part}"] for part in PARTS))
            for number, site in enumerate(_sites(views))
            if f"{number}.{PARTS[0]}" in state
        }
        self._views = {site: [view for view in views if view.sites.get(site)] for site in self._looks}
        self._neighbours = {(one, other) for view in views for one in view.sites for other in view.sites}

    def sightings(self, picture: Picture, aligned: Mapping[str, Sighting], enough: float) -> list[Sighting]:
        """However weak, of the sites not `aligned` with `enough` confidence, unless something speaks against them."""
        placed = [each for each in aligned.values() if each.confidence >= enough]
        guesses = self._guesses(picture, settled={each.site for each in placed})
        return [
            guess
            for guess in guesses
            if not _contradicts(aligned.get(guess.site), guess) and not self._is_taken(guess, [*placed, *guesses])
        ]

    def _is_taken(self, guess: Sighting, others: list[Sighting]) -> bool:
        """One lesion is not two sites, unless they were seen side by side."""
        return any(
            other.confidence > guess.confidence and _overlap(other, guess)
            for other in others
            if (guess.site, other.site) not in self._neighbours
        )

    def _guesses(self, picture: Picture, settled: Collection[str]) -> list[Sighting]:
        found = []
        for site, look in self._looks.items():
            scene = picture.describe(self._scene)
            if site in settled or look.scene_odds(scene, self._tuning) < self._tuning.faintest:
                continue
            point, log_odds = look.guess(picture, scene, self._tuning)
            views = self._views[site]
            # The first scenes of a look are those of its views.
            nearest = views[int(np.argmax(look.scenes[: len(views)] @ look.evened(scene)))]
            confidence = (SURE - 0.01) * probability(log_odds)
            radius = pixels_of(picture, self._tuning.radius)
            found.append(Sighting(site, from_detail(picture, point), confidence, nearest, radius=radius, basis="look"))
        return found


def _contradicts(aligned: Sighting | None, guess: Sighting) -> bool:
    """An alignment that is too loose for a marker still knows roughly where the site is, even outside the field."""
    return aligned is not None and aligned.basis != "look" and not _overlap(aligned, guess)


def _overlap(one: Sighting, other: Sighting) -> bool:
    if one.point is None or other.point is None:
        return False
    return math.dist(one.point, other.point) <= (one.radius or 0) + (other.radius or 0)


def _sites(views: Sequence[View]) -> list[str]:
    """A state names sites by their place in this list, which neither a new name nor a name's characters upset."""
    return list(dict.fromkeys(site for view in views for site in view.sites))
