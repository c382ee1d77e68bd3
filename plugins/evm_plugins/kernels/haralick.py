"""Haralick's thirteen statistics of grey-level co-occurrence, standardised over the atlas."""

from collections.abc import Sequence

import numpy as np

from evm_platform.sdk import Descriptions, Features, Field, FittedKernel, Picture, State, euclidean, microns_per_pixel

DIRECTIONS = ((0, 1), (1, 1), (1, 0), (1, -1))


class Haralick(FittedKernel):
    larger_is_closer = False

    levels: int = Field(default=32, ge=2, le=256, description="Grey levels are grouped into this many.")
    offset: float = Field(default=2, gt=0, le=100, description="Between the pixels of a pair, in micrometres.")

    def extract(self, picture: Picture) -> Features:
        """The mean and the range of each statistic over four directions."""
        step = max(round(self.offset / microns_per_pixel(picture)), 1)
        levels = np.where(picture.mask, picture.grey.astype(np.int32) * self.levels // 256, -1)
        padded = np.pad(levels, step, constant_values=-1)
        statistics = []
        for down, right in DIRECTIONS:
            others = padded[step + down * step :, step + right * step :][: levels.shape[0], : levels.shape[1]]
            pairs = (levels * self.levels + others)[(levels >= 0) & (others >= 0)]
            counts = np.bincount(pairs, minlength=self.levels**2).reshape(self.levels, self.levels)
            statistics.append(_statistics((counts + counts.T) / max(2 * len(pairs), 1)))
        return {"statistics": np.concatenate([np.mean(statistics, axis=0), np.ptp(statistics, axis=0)])}

    def fit(self, features: Sequence[Features]) -> State:
        table = np.array([each["statistics"] for each in features])
        return {"mean": table.mean(axis=0), "deviation": table.std(axis=0) + 1e-6}

    def encode(self, state: State, features: Features) -> np.ndarray:
        return (features["statistics"] - state["mean"]) / state["deviation"]

    def compare(self, first: Descriptions, second: Descriptions) -> np.ndarray:
        return euclidean(first, second)


def _statistics(joint: np.ndarray) -> list[float]:
    """f1 to f13 of a symmetric co-occurrence matrix."""
    i, j = np.indices(joint.shape)
    marginal = joint.sum(axis=0)
    mean, variance = _moments(marginal)
    sums, differences = (np.bincount(index.ravel(), joint.ravel()) for index in (i + j, np.abs(i - j)))
    information = max(2 * _entropy(marginal) - _entropy(joint), 0)
    return [
        (joint**2).sum(),
        (joint * (i - j) ** 2).sum(),
        (joint * (i - mean) * (j - mean)).sum() / (variance + 1e-9),
        variance,
        (joint / (1 + (i - j) ** 2)).sum(),
        *_moments(sums),
        _entropy(sums),
        _entropy(joint),
        _moments(differences)[1],
        _entropy(differences),
        -information / (_entropy(marginal) + 1e-9),
        np.sqrt(1 - np.exp(-2 * information)),
    ]


def _moments(shares: np.ndarray) -> tuple[float, float]:
    values = np.arange(len(shares))
    mean = shares @ values
    return mean, shares @ (values - mean) ** 2


def _entropy(shares: np.ndarray) -> float:
    present = shares[shares > 0]
    return -present @ np.log(present)
