"""What the network's late tokens say about one spot of a picture. Points are in the detail image."""

import cv2
import numpy as np

from evm_platform.sdk import Picture
from evm_plugins._alignment.detail import HIGHLIGHT_LEVEL, SIDE, from_detail, grid
from evm_plugins._vectors import unit_rows
from evm_plugins.kernels._dino import GRID, in_field, layers_of

CENTRES = grid(GRID)
CENTRE_WIDTH = 10
SIZES = (6, 25, 50), (CENTRE_WIDTH, 40, 75)
"""For a small lesion and a large one: its width, and the nearest and the farthest patches that it is set against."""
LEAST_REDNESS = 0.2
"""Of the field's median. Blood makes all tissue red in white light, and instruments are not."""
WHITE_LIGHT_REDNESS = 0.08


def bump(point: np.ndarray, width: float, cells: int = GRID) -> np.ndarray:
    """For each patch: 1 at the point, falling off as a Gaussian."""
    return np.exp(-0.5 * ((grid(cells) - point) ** 2).sum(axis=1) / width**2).astype(np.float32)


def distances(point: np.ndarray) -> np.ndarray:
    return np.linalg.norm(CENTRES - point, axis=1)


def spot(picture: Picture, point: np.ndarray, width: float) -> np.ndarray:
    """A unit vector for the kind of thing that lies there."""
    return unit_rows(_mean_token(picture, bump(point, width)))


def contrast(picture: Picture, point: np.ndarray) -> float:
    """How much a spot stands out: about 0.3 on plain mucosa, and 0.4 to 0.7 on a polyp."""
    return max(_contrast(picture, point, *size) for size in SIZES)


def _contrast(picture: Picture, point: np.ndarray, width: float, nearest: float, farthest: float) -> float:
    surround = (distances(point) > nearest) & (distances(point) < farthest)
    if not (surround & in_field(picture)).any():
        return 0.0
    difference = _mean_token(picture, bump(point, width)) - _mean_token(picture, surround)
    return float(np.sqrt(np.mean(difference**2)))


def under_an_instrument(picture: Picture, point: np.ndarray) -> bool:
    """A probe or forceps stands out more than any lesion, and looks the same in every patient."""

    def redness(rgb: np.ndarray) -> np.ndarray:
        rgb = rgb.reshape(-1, 3).astype(np.float32)
        return (rgb[:, 0] - rgb[:, 2]) / (rgb.sum(axis=1) + 30)

    tissue = picture.rgb[::8, ::8][picture.tissue[::8, ::8]]
    usual = np.median(redness(tissue)) if len(tissue) else 0
    side = round(2 * CENTRE_WIDTH * max(picture.mask.shape) / SIDE)
    around = cv2.getRectSubPix(picture.rgb, (side, side), from_detail(picture, point)).reshape(-1, 3)
    lit = around[(around.max(axis=1) > 30) & (around.min(axis=1) < HIGHLIGHT_LEVEL)]
    return bool(usual > WHITE_LIGHT_REDNESS and len(lit) and np.quantile(redness(lit), 0.25) < LEAST_REDNESS * usual)


def _mean_token(picture: Picture, weights: np.ndarray) -> np.ndarray:
    weights = (weights * in_field(picture)).astype(np.float32)
    return weights @ layers_of(picture).late[1] / (weights.sum() + np.float32(1e-9))
