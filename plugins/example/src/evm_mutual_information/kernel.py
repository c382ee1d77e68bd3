"""Mutual information I, as Linfoot's coefficient sqrt(1 - exp(-2 I)).

It runs from 0 for independent pictures towards 1. For Gaussian values it equals the size of their correlation.
"""

import numpy as np

from evm_platform.sdk import Descriptions, Field, Kernel, Picture

BLOCK = 128
"""Joint histograms are made for this many descriptions of each side at once, which bounds memory."""


class MutualInformation(Kernel):
    self_contained = True

    side: int = Field(default=32, ge=8, le=128, description="Pictures are scaled to a square of this side.")
    levels: int = Field(default=6, ge=2, le=32, description="Grey levels are sorted into this many equal shares.")

    def describe(self, picture: Picture) -> np.ndarray:
        grey = picture.thumbnail(self.side).ravel()
        edges = np.quantile(grey, np.arange(1, self.levels) / self.levels)
        return np.searchsorted(edges, grey).astype(np.uint8)

    def compare(self, first: Descriptions, second: Descriptions) -> np.ndarray:
        rows, columns = (np.split(each, range(BLOCK, len(each), BLOCK)) for each in (first, second))
        return np.block([[self._compare_block(row, column) for column in columns] for row in rows])

    def _compare_block(self, first: Descriptions, second: Descriptions) -> np.ndarray:
        pixels = first.shape[1]
        ones, others = (each[:, None] == np.arange(self.levels, dtype=np.uint8)[:, None] for each in (first, second))
        # One product of indicator vectors counts every pair of levels for every pair of pictures.
        counts = ones.reshape(-1, pixels).astype(np.float32) @ others.reshape(-1, pixels).astype(np.float32).T
        joint = _entropy(counts.reshape(len(first), self.levels, len(second), self.levels) / pixels, axis=(1, 3))
        apart = _entropy(ones.mean(axis=2), axis=1)[:, None] + _entropy(others.mean(axis=2), axis=1)
        return np.sqrt(1 - np.exp(-2 * np.maximum(apart - joint, 0)))


def _entropy(shares: np.ndarray, axis: int | tuple[int, ...]) -> np.ndarray:
    return -(shares * np.log(np.maximum(shares, 1e-12))).sum(axis=axis)
