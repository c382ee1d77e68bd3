"""A clusterer: each point joins the nearest of some centres that lie far apart."""

import numpy as np

from evm_platform.sdk import Clusterer, Field, euclidean


class MyClusterer(Clusterer):
    clusters: int = Field(default=12, ge=1, le=500, description="The most clusters to make.")

    def label(self, points: np.ndarray) -> np.ndarray:
        """A whole number for each row. There may be few rows, or identical ones."""
        centres = [0]
        while len(centres) < self.clusters:
            centres.append(int(euclidean(points, points[centres]).min(axis=1).argmax()))
        return euclidean(points, points[centres]).argmin(axis=1)
