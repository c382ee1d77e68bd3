"""The looks of all of a baseline's sites: how they are kept in its state, and used on a new picture."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import fields

from evm_platform.sdk import Kernel, Picture, Sighting, State, View
from evm_plugins._alignment.aligner import is_aligned
from evm_plugins._look.appearance import Appearance
from evm_plugins._look.learning import learn
from evm_plugins._look.scenes import Scenes
from evm_plugins._look.seeker import Seeker
from evm_plugins._tuning import Looking

SCENE_PARTS = [part.name for part in fields(Scenes)]
OTHER_PARTS = [part.name for part in fields(Appearance)][1:]


def learn_looks(views: Sequence[View], places: Sequence[Picture], scene: Kernel, tuning: Looking) -> State:
    state: State = {}
    for number, site in enumerate(_sites(views)):
        if look := learn(site, views, places, scene, tuning):
            state |= {f"{number}.{part}": getattr(look.scenes, part) for part in SCENE_PARTS}
            state |= {f"{number}.{part}": getattr(look, part) for part in OTHER_PARTS}
    return state


def _stored(state: State, number: int) -> Appearance:
    scenes = Scenes(*(state[f"{number}.{part}"] for part in SCENE_PARTS))
    return Appearance(scenes, *(state[f"{number}.{part}"] for part in OTHER_PARTS))


class LookFinder:
    def __init__(self, state: State, views: Sequence[View], scene: Kernel, patches: Kernel, tuning: Looking) -> None:
        self._seekers = {
            site: Seeker(site, _stored(state, number), views, scene, patches, tuning)
            for number, site in enumerate(_sites(views))
            if f"{number}.{OTHER_PARTS[0]}" in state
        }
        self._tuning = tuning
        self._neighbours = {(one, other) for view in views for one in view.sites for other in view.sites}

    def sightings(self, picture: Picture, aligned: Mapping[str, Sighting], enough: float) -> list[Sighting]:
        """However weak, of the sites that are not firmly `aligned`, unless something speaks against them.

        An alignment with `enough` confidence gives a marker.
        """
        placed = [each for each in aligned.values() if each.confidence >= enough]
        settled = {each.site for each in placed if each.confidence >= self._tuning.firm}
        unsettled = (seeker for site, seeker in self._seekers.items() if site not in settled)
        guesses = [guess for seeker in unsettled if (guess := seeker.sighting(picture))]
        free = [guess for guess in guesses if not self._is_taken(guess, [*placed, *guesses])]
        return [guess for guess in free if not self._is_overruled(guess, aligned.get(guess.site), enough)]

    def _is_taken(self, guess: Sighting, others: list[Sighting]) -> bool:
        """One lesion is not two sites, unless they were seen side by side."""
        return any(
            other.confidence > guess.confidence and _radii_apart(other, guess) <= 1
            for other in others
            if (guess.site, other.site) not in self._neighbours
        )

    def _is_overruled(self, guess: Sighting, aligned: Sighting | None, enough: float) -> bool:
        """A loose alignment knows roughly where the site is, even outside the field. Its marker is the more exact."""
        if aligned is None or not is_aligned(aligned):
            return False
        apart = _radii_apart(aligned, guess)
        return apart > self._tuning.parallax or (apart <= 1 and aligned.confidence >= enough)


def _radii_apart(one: Sighting, other: Sighting) -> float:
    """Up to 1, their rings overlap."""
    if one.point is None or other.point is None:
        return math.inf
    return math.dist(one.point, other.point) / ((one.radius or 0) + (other.radius or 0))


def _sites(views: Sequence[View]) -> list[str]:
    """A state names sites by their place in this list, which neither a new name nor a name's characters upset."""
    return list(dict.fromkeys(site for view in views for site in view.sites))
