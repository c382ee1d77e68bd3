"""Locality preserving projections: the linear map that comes closest to Laplacian eigenmaps."""

import numpy as np

from evm_platform.sdk import Descriptions, Field, Space, State
from evm_plugins._linear import fix_signs, principal_axes
from evm_plugins.learners._graph import LaplacianLearner, first_copies


class Lpp(LaplacianLearner):
    needs_vectors = True

    components: int = Field(default=40, ge=1, le=1000, description="Principal components that the map may use.")
    ridge: float = Field(default=0.01, ge=0, le=10, description="Penalty on directions in which frames hardly vary.")

    def fit(self, space: Space, frames: np.ndarray) -> tuple[np.ndarray, State]:
        from scipy.linalg import eigh

        adjacency = self.adjacency(space, frames)
        degrees = adjacency.sum(axis=1)
        vectors = space.descriptions.astype(np.float32, copy=False)
        mean = (degrees / degrees.sum()).astype(np.float32) @ vectors
        centred = vectors - mean
        axes, _ = principal_axes(centred, max(self.components, self.dimensions))
        reduced = (centred @ axes).astype(float)

        spread = reduced.T @ (degrees[:, None] * reduced)
        roughness = spread - reduced.T @ (adjacency @ reduced)
        identity = np.eye(len(spread))
        penalty = self.ridge * np.trace(spread) / len(spread) * identity
        _, directions = eigh(roughness + penalty, spread + 1e-12 * identity)
        projection = fix_signs(axes @ directions[:, : self.dimensions]).astype(np.float32)
        return (centred @ projection)[first_copies(space)], {"mean": mean, "projection": projection}

    def place(self, state: State, space: Space, queries: Descriptions) -> np.ndarray:
        return (queries - state["mean"]) @ state["projection"]
