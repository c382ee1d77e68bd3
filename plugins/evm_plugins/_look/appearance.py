"""A site's look, once learnt."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evm_platform.sdk import Picture, View
from evm_plugins._alignment.detail import SIDE, to_detail
from evm_plugins._look.scenes import Scenes


class Example(NamedTuple):
    picture: Picture
    point: np.ndarray
    """The site, in the detail image."""

    @classmethod
    def of(cls, view: View, site: str) -> "Example":
        point = view.sites[site]
        assert point is not None
        return cls(view.picture, to_detail(view.picture, point))

    def turned(self, quarters: int) -> "Example":
        picture, point = self
        for _ in range(quarters):
            point = np.array([point[1], SIDE - 1 - point[0]])

        def turn() -> Picture:
            return Picture.from_array(np.rot90(picture.rgb, quarters).copy(), np.rot90(picture.mask, quarters).copy())

        return Example(picture.cached(f"look turned {quarters}", turn) if quarters else picture, point)


@dataclass(frozen=True)
class Appearance:
    """Only arrays, so that a baseline can keep it."""

    scenes: Scenes
    bar: np.ndarray
    """The closeness of scene that other places of the same examination reach."""
    detector: np.ndarray
    """Weights for a ninth-layer token, and last a constant."""
    spots: np.ndarray
    samples: np.ndarray
    """Which of the site's views show it free of any instrument."""
