"""Plain measures of how alike two pictures are, which count as evidence beside the matches."""

import cv2
import numpy as np

from evm_platform.sdk import Kernel, Picture, resize
from evm_plugins._alignment.detail import SIDE, grid, lighting
from evm_plugins._alignment.patches import patches_of
from evm_plugins._alignment.warp import Warp
from evm_plugins._shape.grey import even_grey

FINE, COARSE, BAND = 1, 2, 2.5
"""A band of detail lies between a blur of its width and one so many times as wide."""


def resemblance(first: Picture, point: complex, second: Picture, kernel: Kernel, width: float) -> float:
    """The mean cosine of the patches round a point of the first picture with their best matches in the second.

    A patch counts by how well it is lit, since the dark lumen is the same everywhere.
    """
    own, others = patches_of(first, kernel), patches_of(second, kernel)
    nearness = np.exp(-0.5 * (np.abs(grid(own.cells) @ (1, 1j) - point) / width) ** 2)
    light = resize(lighting(first), (own.cells, own.cells)).ravel()
    weights = own.inside * nearness * np.minimum(light, 1) ** 2
    return float((own.rows @ others.rows.T).max(axis=1) @ weights / (weights.sum() + 1e-9))


def coarse_correlation(view: Picture, picture: Picture, warp: Warp) -> float:
    warped = cv2.remap(_band(picture, COARSE), warp.everywhere(), None, cv2.INTER_LINEAR)
    return _correlation(_band(view, COARSE), warped)


def clean_detail(picture: Picture) -> float:
    """All detail over its noise. Vessels and edges show in two neighbouring bands alike, and noise does not."""
    return 1 / (1 + 1e-6 - _correlation(_band(picture, FINE), _band(picture, COARSE)))


def _band(picture: Picture, width: float) -> np.ndarray:
    """Exactly 0 outside the field."""

    def compute() -> np.ndarray:
        grey, field = (resize(each, (SIDE, SIDE)).astype(np.float32) for each in even_grey(picture))
        return (cv2.GaussianBlur(grey, (0, 0), width) - cv2.GaussianBlur(grey, (0, 0), BAND * width)) * (field > 250)

    return picture.cached(f"shape band {width}", compute)


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    both = (first != 0) & (second != 0)
    first, second = first[both], second[both]
    return float(first @ second / np.sqrt((first @ first) * (second @ second) + 1e-9))
