"""How the tissue moved from one frame to the next."""

import cv2
import numpy as np

from evm_platform.sdk import Picture
from evm_plugins._alignment.detail import SIDE, grid, relative_brightness
from evm_plugins._alignment.warp import Warp

PROBES = grid(14)
REACH = 18
FEWEST_PROBES = 8
ROUND_TRIP_ERROR = 1.0


def motion(before: Picture, after: Picture, around: np.ndarray) -> Warp | None:
    """Lucas-Kanade flow near some points. A match has weight only if it flows back, and agrees with its neighbours."""
    first, second = _evenly_lit(before), _evenly_lit(after)
    inside = cv2.erode(cv2.resize(before.mask.view(np.uint8), (SIDE, SIDE)), np.ones((7, 7), np.uint8))
    source = PROBES[inside[PROBES[:, 1].astype(int), PROBES[:, 0].astype(int)] > 0]
    if len(around):
        source = source[np.linalg.norm(source[:, None] - around, axis=2).min(axis=1) <= 3 * REACH]
    if len(source) < FEWEST_PROBES:
        return None
    target, forth = _flow(first, second, source)
    returned, back = _flow(second, first, target)
    sound = forth & back & (np.linalg.norm(returned - source, axis=1) < ROUND_TRIP_ERROR)
    if sound.sum() < FEWEST_PROBES:
        return None
    source, target = source[sound], target[sound]
    overall, agree = cv2.estimateAffine2D(source, target, ransacReprojThreshold=3, maxIters=100)
    if overall is None:
        return None
    return Warp(source, target, np.ones(len(source)), REACH, overall).robust(agree.ravel(), tolerance=2)


def _evenly_lit(picture: Picture) -> np.ndarray:
    def compute() -> np.ndarray:
        return (128 + 127 * np.tanh(8 * relative_brightness(picture, 21))).astype(np.uint8)

    return picture.cached("alignment evenly lit", compute)


def _flow(first: np.ndarray, second: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    until = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        first, second, points, points.copy(), winSize=(16, 16), maxLevel=2, criteria=until
    )
    return moved, found.ravel() > 0
