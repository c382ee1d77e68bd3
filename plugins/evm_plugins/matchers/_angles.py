"""How the thesis compares descriptors: by the angle between them, as a share of a right angle."""

import numpy as np

from evm_platform.sdk import Matches, Regions
from evm_plugins._vectors import unit_rows

NO_MATCHES = Matches(np.zeros((0, 2), int), np.zeros(0))


def angle(cosines: np.ndarray) -> np.ndarray:
    """From 0 to 1: histograms, having no negative entry, are at most a right angle apart."""
    return np.arccos(np.clip(cosines, 0, 1)) * np.float32(2 / np.pi)


def angles_between(first: Regions, second: Regions) -> np.ndarray:
    return angle(unit_rows(first.descriptors) @ unit_rows(second.descriptors).T)


def nearest(angles: np.ndarray, count: int) -> np.ndarray:
    """For each row, the columns of its smallest values, in no order."""
    count = min(count, angles.shape[1])
    return np.argpartition(angles, count - 1, axis=1)[:, :count]
