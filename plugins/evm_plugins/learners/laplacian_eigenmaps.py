"""Laplacian eigenmaps: the endoscopic video manifold, in which neighbouring frames stay close."""

import numpy as np

from evm_platform.sdk import Descriptions, Space, State
from evm_plugins._linear import fix_signs
from evm_plugins.learners._graph import LaplacianLearner, first_copies, lowest_eigenvectors


class LaplacianEigenmaps(LaplacianLearner):
    def fit(self, space: Space, frames: np.ndarray) -> tuple[np.ndarray, State]:
        from scipy.sparse import diags_array

        adjacency = self.adjacency(space, frames)
        degrees = diags_array(adjacency.sum(axis=1), format="csr")
        vectors = lowest_eigenvectors(degrees - adjacency, self.dimension_count(space), degrees)
        points = fix_signs(vectors)[first_copies(space)]
        return points, {"points": points}

    def place(self, state: State, space: Space, queries: Descriptions) -> np.ndarray:
        """The weighted mean of the neighbours, which minimises the same cost while the references stay put."""
        nearest, lengths = space.nearest(queries, self.neighbour_count(space))
        weights = self.weigh(lengths)
        return np.einsum("qn,qnd->qd", weights / weights.sum(axis=1, keepdims=True), state["points"][nearest])
