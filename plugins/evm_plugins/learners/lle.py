"""Locally linear embedding: each frame stays the same blend of its neighbours."""

import numpy as np

from evm_platform.sdk import Descriptions, Field, Space, State
from evm_plugins._linear import fix_signs
from evm_plugins.learners._graph import NeighbourLearner, first_copies, lowest_eigenvectors


class Lle(NeighbourLearner):
    ridge: float = Field(default=1e-3, gt=0, le=10, description="Evens out a blend, as a share of the local spread.")

    def fit(self, space: Space, frames: np.ndarray) -> tuple[np.ndarray, State]:
        from scipy.sparse import csr_array, eye_array

        nearest, lengths = space.neighbours(self.neighbour_count(space))
        rows = np.repeat(np.arange(len(space)), nearest.shape[1])
        blends = csr_array((self._blend(space, nearest, lengths).ravel(), (rows, nearest.ravel())), (len(space),) * 2)
        residual = eye_array(len(space), format="csr") - blends
        vectors = lowest_eigenvectors(residual.T @ residual, self.dimension_count(space))
        points = fix_signs(vectors)[first_copies(space)]
        return points, {"points": points}

    def place(self, state: State, space: Space, queries: Descriptions) -> np.ndarray:
        nearest, lengths = space.nearest(queries, self.neighbour_count(space))
        return np.einsum("qn,qnd->qd", self._blend(space, nearest, lengths), state["points"][nearest])

    def _blend(self, space: Space, nearest: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Weights that best rebuild each frame. The law of cosines needs only distances, so any kernel will do."""
        squares = lengths.astype(float) ** 2
        between = space.pairwise[nearest[:, :, None], nearest[:, None, :]].astype(float) ** 2
        values, vectors = np.linalg.eigh((squares[:, :, None] + squares[:, None, :] - between) / 2)
        values = np.maximum(values, 0) + self.ridge * squares.sum(axis=1, keepdims=True) + 1e-30
        weights = np.einsum("qne,qe->qn", vectors, vectors.sum(axis=1) / values)
        return weights / weights.sum(axis=1, keepdims=True)
