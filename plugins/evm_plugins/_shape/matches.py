"""Matches between two pictures' tokens that agree with their neighbours. The wall deforms, so no map fits them all."""

from typing import NamedTuple

import numpy as np

from evm_plugins._shape.similarity import Similarity

NEIGHBOURHOOD = 45
SLACK, STRETCH = 9, 0.5
"""Two matches agree if their shifts differ by less than the slack, plus this share of their distance."""
FEWEST_AGREEING = 3
STIFFNESS = 45
"""In square pixels: matches that spread less than this say little about rotation and zoom."""
FAR_WEIGHT = 1e-3


class Matches(NamedTuple):
    source: np.ndarray
    target: np.ndarray
    weights: np.ndarray

    def near(self, point: complex, width: float) -> tuple[Similarity, float]:
        """The similarity that the matches round a point follow, and the weight of those that do."""
        nearness = np.exp(-0.5 * (np.abs(self.source - point) / width) ** 2) + FAR_WEIGHT
        weights = prior = self.weights * nearness
        for _ in range(4):
            shares = weights / weights.sum()
            source_mean, target_mean = shares @ self.source, shares @ self.target
            source, target = self.source - source_mean, self.target - target_mean
            factor = (np.vdot(source, shares * target) + STIFFNESS) / (shares @ np.abs(source) ** 2 + STIFFNESS)
            weights = prior / (1 + (np.abs(factor * source - target) / SLACK) ** 2) ** 2
        return Similarity.taking(source_mean, target_mean, factor), float(weights.sum())


def coherent_matches(cosines: np.ndarray, source: np.ndarray, target: np.ndarray) -> Matches | None:
    """The mutually best ones, each weighted by its cosine and by the share of its neighbours that agree with it."""
    if not cosines.size:
        return None
    partners = cosines.argmax(axis=1)
    best = cosines[np.arange(len(source)), partners]
    mutual = (best >= cosines.max(axis=0)[partners]) & (best > 0)
    source, target, best = source[mutual], target[partners[mutual]], best[mutual]

    shifts = target - source
    distances = np.abs(source[:, None] - source)
    neighbours = distances < NEIGHBOURHOOD
    agree = neighbours & (np.abs(shifts[:, None] - shifts) < SLACK + STRETCH * distances)
    agreeing = agree.sum(axis=1) - 1
    kept = agreeing >= FEWEST_AGREEING
    if kept.sum() <= FEWEST_AGREEING:
        return None
    weights = best * (agreeing / neighbours.sum(axis=1)) ** 2
    return Matches(source[kept], target[kept], weights[kept])
