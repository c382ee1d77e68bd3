"""A picture as it would be under one even, standard lamp. Two examinations differ in their light before all else."""

import cv2
import numpy as np

from evm_platform.sdk import Picture, resize
from evm_plugins._alignment.detail import SIDE, small_and_tissue

MUCOSA = np.array([150, 95, 70], np.float32)
"""Every picture's mean colour is brought to this balance, which is that of mucosa in white light."""
EVENING = 0.7
"""The share of the shading that is taken out. The rest still tells the lumen from the wall."""
DARK_LEVEL = 5
FILLING_WIDTH, SHADING_WIDTH = 4, 25


def evenly_lit(picture: Picture) -> np.ndarray:
    """SIDE x SIDE x 3, uint8. Highlights, and all outside the field, take the colour of the tissue beside them."""
    small, tissue = small_and_tissue(picture)
    is_tissue = tissue.astype(np.uint8)
    mean = np.array(cv2.mean(small, is_tissue)[:3], np.float32) + 1
    colours, shares = (resize(each, (SIDE // 4,) * 2) for each in (cv2.copyTo(small, is_tissue), tissue))
    shading = _smoothed(colours, shares, SHADING_WIDTH, mean)
    filling = _smoothed(colours, shares, FILLING_WIDTH, shading)
    filled = cv2.copyTo(small, is_tissue, resize(cv2.convertScaleAbs(filling), (SIDE, SIDE)))

    balance = (MUCOSA / MUCOSA.mean()) / (mean / mean.mean())
    light = shading @ (balance / 3) + DARK_LEVEL
    gains = (MUCOSA.mean() / light[..., None]) ** EVENING * balance
    return cv2.multiply(filled, resize(gains, (SIDE, SIDE)), dtype=cv2.CV_8U)


def _smoothed(colours: np.ndarray, shares: np.ndarray, width: float, far_from_tissue: np.ndarray) -> np.ndarray:
    """The mean colour of the tissue round each cell. `shares` is how much of each cell is tissue."""
    sigma = width * len(shares) / SIDE
    sums, weights = (cv2.GaussianBlur(each.astype(np.float32), (0, 0), sigma) for each in (colours, shares))
    return (sums + 1e-3 * far_from_tissue) / (weights[..., None] + 1e-3)
