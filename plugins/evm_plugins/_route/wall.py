"""The wall of the lumen, laid flat. Moving the scope along the lumen, or turning it, then only shifts the pattern."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from evm_platform.sdk import Picture
from evm_plugins._alignment.detail import DARK_LEVEL, small_and_tissue
from evm_plugins._route.pose import Pose, find_pose
from evm_plugins._route.tuning import Unrolling

COLUMNS, ROWS = 96, 46
STEP = 2 * math.pi / COLUMNS
"""The side of a cell, as an angle and as a depth."""
NEAREST = 0.2
"""How far ahead of the tip the first row lies."""
CONTRAST_WIDTH = 6
"""Cells over which the pattern is brought to unit strength."""
_FINE_ANGLES = (STEP * (np.arange(2 * COLUMNS) / 2 - 0.25)).astype(np.float32)
_FINE_DEPTHS = (NEAREST + STEP * (np.arange(2 * ROWS)[:, None] / 2 - 0.25)).astype(np.float32)


@dataclass(frozen=True)
class Wall:
    pose: Pose
    pattern: np.ndarray
    """ROWS x COLUMNS, nearest first; of about unit strength, and exactly 0 where the wall is not seen."""


def unroll(picture: Picture, tuning: Unrolling) -> Wall | None:
    """None unless the picture looks down a lumen."""
    if (pose := find_pose(picture, tuning)) is None:
        return None
    mapping = pose.to_picture(_FINE_ANGLES, _FINE_DEPTHS)
    colours, tissue = (
        cv2.resize(cv2.remap(image, mapping, None, cv2.INTER_LINEAR), (COLUMNS, ROWS), interpolation=cv2.INTER_AREA)
        for image in small_and_tissue(picture)
    )
    seen = (tissue > 0.9).astype(np.float32)
    if seen.mean() < tuning.least_wall:
        return None
    red, green = np.log(colours[..., :2].astype(np.float32) + DARK_LEVEL / 2).transpose(2, 0, 1)
    shade = green - tuning.redness * red
    contrast = seen * (shade - _mean_around(shade, seen, tuning.coarsest / STEP))
    # A ring is the lamp's fall-off or a passing wave, and looks the same in any place.
    contrast -= seen * contrast.sum(axis=1, keepdims=True) / (seen.sum(axis=1, keepdims=True) + 1e-6)
    return Wall(pose, evened(contrast, seen, tuning.faintest))


def evened(contrast: np.ndarray, seen: np.ndarray, faintest: float) -> np.ndarray:
    strength = np.sqrt(np.abs(_mean_around(contrast**2, seen, CONTRAST_WIDTH)))
    return (contrast / (strength + faintest)).clip(-2, 2)


def _mean_around(values: np.ndarray, seen: np.ndarray, width: float) -> np.ndarray:
    margin = min(math.ceil(2.5 * width), COLUMNS)
    both = cv2.copyMakeBorder(cv2.merge([values * seen, seen]), 0, 0, margin, margin, cv2.BORDER_WRAP)
    sums = cv2.GaussianBlur(both, (2 * margin + 1,) * 2, width, borderType=cv2.BORDER_CONSTANT)[:, margin:-margin]
    return sums[..., 0] / (sums[..., 1] + 1e-6)
