"""A site's look, once learnt: whether a picture shows its scene, and where in it the site lies."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from evm_platform.sdk import Picture
from evm_plugins._look.spots import CENTRES, distances, spot, unit
from evm_plugins._tuning import Looking
from evm_plugins.kernels._dino import GRID, in_field, late_tokens

PEAK_REACH = 35
OTHER_PEAKS_FROM = 50


class Guess(NamedTuple):
    point: np.ndarray
    """In the detail image."""
    log_odds: float


@dataclass(frozen=True)
class Appearance:
    """Only arrays, so that a baseline can keep it."""

    axes: np.ndarray
    """Along these the tokens vary within the site's own pictures, and so a scene's mean does with the viewpoint."""
    damping: np.ndarray
    """The share of each axis that is taken out."""
    scenes: np.ndarray
    """Of the pictures that show the site, evened out."""
    even: np.ndarray
    """The closeness of scene at which the site is as likely as not."""
    detector: np.ndarray
    """Weights for a ninth-layer token, and last a constant."""
    spots: np.ndarray

    def evened(self, scenes: np.ndarray) -> np.ndarray:
        return unit(scenes - (scenes @ self.axes * self.damping) @ self.axes.T)

    def closeness(self, scenes: np.ndarray) -> np.ndarray:
        """Of each scene to the nearest of the site's."""
        return closeness((self.evened(scenes) @ self.scenes.T).max(axis=-1))

    def scene_odds(self, scenes: np.ndarray, tuning: Looking) -> np.ndarray:
        return tuning.scene_weight * (self.closeness(scenes) - self.even)

    def guess(self, picture: Picture, scene: np.ndarray, tuning: Looking) -> Guess:
        inside = in_field(picture)
        response = (late_tokens(picture)[0] @ self.detector[:-1] + self.detector[-1]) * inside
        response = cv2.GaussianBlur(response.reshape(GRID, GRID), (0, 0), 0.6).ravel()
        peak = max(float(response.max()), 1e-6)
        top = distances(CENTRES[response.argmax()]) < PEAK_REACH
        weights = (np.maximum(response - peak / 2, 0) + 1e-9) * top
        point = weights @ CENTRES / weights.sum()
        second_peak = response[distances(point) > OTHER_PEAKS_FROM].max(initial=0)
        likeness = closeness((self.spots @ spot(picture, point, tuning.width)).max())
        # Neighbouring stretches of one gut have the same scene, so no closeness makes up for a second peak.
        alike = self.scene_odds(scene, tuning) + tuning.spot_weight * (likeness - tuning.spot_even)
        decisive = tuning.peak_weight * (tuning.peak_even - second_peak / peak)
        return Guess(point, float(-np.logaddexp(-alike, -decisive)))


def closeness(cosines: np.ndarray) -> np.ndarray:
    """Cosines of means all lie near 1, and this spreads them out."""
    return -np.log(np.maximum(1 - cosines, 0) + 1e-3)
