"""K-means: the best of many random starts."""

import cv2
import numpy as np

from evm_platform.sdk import Clusterer, Field, euclidean
from evm_plugins._linear import principal_axes

MOST_BY_DEFAULT = 50
SKETCH_POINTS = 2000
SKETCH_DIMENSIONS = 24
UNTIL_SETTLED = (cv2.TERM_CRITERIA_MAX_ITER | cv2.TERM_CRITERIA_EPS, 100, 1e-4)
A_FEW_ROUNDS = (cv2.TERM_CRITERIA_MAX_ITER | cv2.TERM_CRITERIA_EPS, 5, 1e-4)


class KMeans(Clusterer):
    """OpenCV does the work: importing scikit-learn alone would take longer."""

    clusters: int | None = Field(
        default=None, ge=1, le=500, description=f"If left out, twice the dimensions, up to {MOST_BY_DEFAULT}."
    )
    starts: int = Field(default=100, ge=1, le=1000, description="Random starts, of which the tightest is kept.")
    seed: int = Field(default=0, ge=0, lt=2**31 - 1, description="Of the random starts.")

    def label(self, points: np.ndarray) -> np.ndarray:
        """The starts compete for a few rounds on a sketch of the points, and the winner is refined on all of them."""
        count = self.clusters or min(2 * points.shape[1], MOST_BY_DEFAULT)
        centred = (points - points.mean(axis=0)).astype(np.float32)
        centred /= np.abs(centred).max() or 1
        copies: dict[bytes, int] = {}
        originals = np.array([copies.setdefault(row.tobytes(), len(copies)) for row in centred])
        if len(copies) <= count:
            return originals

        sketch = centred
        if points.shape[1] > SKETCH_DIMENSIONS:
            sketch = centred @ principal_axes(centred, SKETCH_DIMENSIONS)[0]
        sample = np.random.default_rng(self.seed).permutation(sketch)[:SKETCH_POINTS]
        cv2.setRNGSeed(self.seed + 1)
        unset = np.zeros(len(sample), np.int32)
        centres = cv2.kmeans(sample, count, unset, A_FEW_ROUNDS, self.starts, cv2.KMEANS_PP_CENTERS)[2]
        labels = euclidean(sketch, centres).argmin(axis=1).astype(np.int32)
        return cv2.kmeans(centred, count, labels, UNTIL_SETTLED, 1, cv2.KMEANS_USE_INITIAL_LABELS)[1].ravel()
