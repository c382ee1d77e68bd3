"""Isomap: coordinates that keep the lengths of the shortest paths through the graph of neighbours."""

import numpy as np

from evm_platform.sdk import Descriptions, Space, State
from evm_plugins._linear import fix_signs
from evm_plugins.learners._graph import NeighbourLearner, first_copies


class Isomap(NeighbourLearner):
    def fit(self, space: Space, frames: np.ndarray) -> tuple[np.ndarray, State]:
        from scipy.linalg import eigh
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import shortest_path

        rows, columns = np.nonzero(self.edges(space))
        graph = csr_array((space.pairwise[rows, columns], (rows, columns)), shape=space.pairwise.shape)
        paths = shortest_path(graph, method="D", directed=False)
        squares = paths**2
        means = squares.mean(axis=0)
        products = (means[:, None] + means - squares - means.mean()) / 2
        values, vectors = eigh(products, subset_by_index=(len(space) - self.dimension_count(space), len(space) - 1))
        values, vectors = values[::-1], fix_signs(vectors[:, ::-1])
        # Path lengths need not be Euclidean. An axis with no positive variance stays at zero.
        inverse_scales = np.where(values > max(1e-9 * values[0], 0), values, np.inf) ** -0.5
        projection = vectors * inverse_scales
        state = {"paths": paths.astype(np.float32), "means": means, "projection": projection}
        return (projection * values)[first_copies(space)], state

    def place(self, state: State, space: Space, queries: Descriptions) -> np.ndarray:
        nearest, lengths = space.nearest(queries, self.neighbour_count(space))
        paths = np.full((len(queries), len(space)), np.inf)
        for neighbour, length in zip(nearest.T, lengths.T, strict=True):
            np.minimum(paths, length[:, None] + state["paths"][neighbour], out=paths)
        gaps = state["means"] - paths**2
        return (gaps - gaps.mean(axis=1, keepdims=True)) @ state["projection"] / 2
