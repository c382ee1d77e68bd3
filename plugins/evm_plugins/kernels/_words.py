"""Bags of visual words: a vocabulary for each scale, concatenated histograms, and the chi-squared distance."""

from collections.abc import Sequence

import numpy as np

from evm_platform.sdk import Clusterer, Descriptions, Features, Field, FittedKernel, State, named


class BagOfWords(FittedKernel):
    """`extract` gives an array of local descriptors under each scale's name, and may add their `points`."""

    larger_is_closer = False

    clusterer: Clusterer = named(
        {"name": "kmeans", "clusters": 100, "starts": 1},
        "Each of its clusters of local descriptors is a word.",
    )
    sample: int = Field(default=8000, ge=100, le=200_000, description="Descriptors of each scale that are clustered.")

    def fit(self, features: Sequence[Features]) -> State:
        scales = [name for name in features[0] if name != "points"]
        return {scale: self._vocabulary([each[scale] for each in features]) for scale in scales}

    def encode(self, state: State, features: Features) -> np.ndarray:
        counts = [
            np.bincount(nearest_words(state[scale], features[scale]), minlength=len(state[scale]))
            for scale in sorted(state)
        ]
        return np.concatenate([count / max(count.sum(), 1) for count in counts], dtype=np.float32) / len(counts)

    def compare(self, first: Descriptions, second: Descriptions) -> np.ndarray:
        distances = np.empty((len(first), len(second)), np.float32)
        for row, histogram in enumerate(first):
            gap = second - histogram
            distances[row] = np.einsum("ij,ij->i", gap, gap / (second + (histogram + np.float32(1e-12)))) / 2
        return distances

    def _vocabulary(self, descriptors: list[np.ndarray]) -> np.ndarray:
        """Every picture has the same say, however large it is."""
        random, share = np.random.default_rng(0), self.sample // len(descriptors) + 1
        points = np.concatenate([each[random.permutation(len(each))[:share]] for each in descriptors], dtype=np.float32)
        if not len(points):
            return np.zeros((1, points.shape[1]), np.float32)
        labels = self.clusterer.label(points)
        return np.array([points[labels == label].mean(axis=0) for label in np.unique(labels)])


def nearest_words(vocabulary: np.ndarray, descriptors: np.ndarray) -> np.ndarray:
    return (descriptors @ vocabulary.T - (vocabulary**2).sum(axis=1) / 2).argmax(axis=1)
