"""A linear detector of one site, on the network's ninth-layer tokens."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from evm_platform.sdk import Picture
from evm_plugins._look.appearance import Example
from evm_plugins._look.spots import CENTRES, bump, distances
from evm_plugins._tuning import Looking
from evm_plugins.kernels._dino import GRID, in_field, layers_of

PEAK_REACH = 35
OTHER_PEAKS_FROM = 50


class Peak(NamedTuple):
    point: np.ndarray
    """In the detail image."""
    height: float
    """1 is what the examples give."""
    second: float
    """The height of the highest answer elsewhere."""


def fit_detector(examples: Sequence[Example], tuning: Looking) -> np.ndarray:
    """Ridge regression from each patch's token to a bump at the site."""
    tokens = np.concatenate([layers_of(picture).late[0][in_field(picture)] for picture, _ in examples])
    wanted = np.concatenate([bump(point, tuning.width)[in_field(picture)] for picture, point in examples])
    mean = tokens.mean(axis=0)
    tokens = tokens - mean
    scatter = tokens.T @ tokens
    penalty = (tuning.ridge * np.trace(scatter) / len(scatter) + 1e-6) * np.eye(len(scatter))
    weights = np.linalg.solve(scatter + penalty, tokens.T @ wanted)
    detector = np.append(weights, wanted.mean() - mean @ weights).astype(np.float32)
    return detector / np.mean([peak(picture, detector).height for picture, _ in examples], dtype=np.float32)


def effort(detector: np.ndarray) -> float:
    """How much it must amplify the tokens to tell the site from the rest: 0.11 to 0.2 for a polyp, more for mucosa."""
    return float(np.linalg.norm(detector[:-1]))


def peak(picture: Picture, detector: np.ndarray) -> Peak:
    response = (layers_of(picture).late[0] @ detector[:-1] + detector[-1]) * in_field(picture)
    response = cv2.GaussianBlur(response.reshape(GRID, GRID), (0, 0), 0.6).ravel()
    height = max(float(response.max()), 1e-6)
    top = distances(CENTRES[response.argmax()]) < PEAK_REACH
    weights = (np.maximum(response - height / 2, 0) + 1e-9) * top
    point = weights @ CENTRES / weights.sum()
    return Peak(point, height, float(response[distances(point) > OTHER_PEAKS_FROM].max(initial=0)))
