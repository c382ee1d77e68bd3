"""One vector that sums up a picture's patch features, wherever in the picture they lie."""

import numpy as np

from evm_platform.sdk import Descriptions, Field, Kernel, Picture, named

POWER = 0.25
"""Applied to the eigenvalues, so that a texture which fills the picture does not drown a small landmark."""


class PatchCovariance(Kernel):
    patches: Kernel = named("dino-patches", "Gives one row of features for each patch.")
    dimensions: int = Field(default=64, ge=2, le=384, description="How many of each patch's features to use.")

    def describe(self, picture: Picture) -> np.ndarray:
        rows = np.atleast_2d(picture.describe(self.patches))[:, : self.dimensions].astype(np.float32)
        values, vectors = np.linalg.eigh(rows.T @ rows)
        root = (vectors * np.maximum(values, 0) ** POWER) @ vectors.T
        pairs = root[np.triu_indices(len(root), 1)]
        return pairs / (np.linalg.norm(pairs) + 1e-12)

    def compare(self, first: Descriptions, second: Descriptions) -> np.ndarray:
        return first @ second.T
