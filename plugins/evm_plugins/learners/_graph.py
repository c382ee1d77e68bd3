"""The graph of neighbouring frames, on which the non-linear learners and LPP stand."""

from typing import TYPE_CHECKING, Literal

import numpy as np

from evm_platform.sdk import Field, Learner, Space

if TYPE_CHECKING:
    from scipy.sparse import csr_array

WEAKEST_EDGE = 1e-3
"""A heat weight never falls so low that it cuts the graph."""


class NeighbourLearner(Learner):
    dimensions: int = Field(default=10, ge=1, le=100, description="Of the embedding; fewer if frames are few.")
    neighbours: int = Field(default=20, ge=1, le=200, description="Of each frame; at most a quarter of the frames.")

    def neighbour_count(self, space: Space) -> int:
        return min(self.neighbours, max(2, len(space) // 4))

    def dimension_count(self, space: Space) -> int:
        return min(self.dimensions, len(space) - 2)

    def edges(self, space: Space) -> np.ndarray:
        """A symmetric table that joins each frame to its neighbours, and separate parts by their shortest links."""
        joined = np.zeros((len(space), len(space)), bool)
        np.put_along_axis(joined, space.neighbours(self.neighbour_count(space))[0], True, axis=1)
        _bridge_parts(joined, space.pairwise)
        return joined | joined.T


class LaplacianLearner(NeighbourLearner):
    temporal: bool = Field(default=False, description="Also join each frame to as many neighbours in time.")
    weights: Literal["binary", "heat"] = Field(default="binary", description="Whether nearer neighbours count more.")
    heat: float = Field(default=1, ge=0.01, le=100, description="The heat kernel's t, in mean squared edge lengths.")

    def idle(self) -> dict[str, str]:
        return {"heat": "the weights are binary"} if self.weights == "binary" else {}

    def adjacency(self, space: Space, frames: np.ndarray) -> "csr_array":
        from scipy.sparse import csr_array

        joined = self.edges(space)
        if self.temporal:
            joined |= _close_in_time(frames, self.neighbour_count(space) / 2)
        rows, columns = np.nonzero(joined)
        lengths = (space.pairwise[rows, columns] + space.pairwise[columns, rows]) / 2
        return csr_array((self.weigh(lengths.astype(float)), (rows, columns)), shape=joined.shape)

    def weigh(self, lengths: np.ndarray) -> np.ndarray:
        """The weights of edges, which lie along the last axis."""
        if self.weights == "binary":
            return np.ones(lengths.shape)
        squares = lengths**2
        time = self.heat * squares.mean(axis=-1, keepdims=True) + 1e-30
        return np.maximum(np.exp(-squares / time), WEAKEST_EDGE)


def lowest_eigenvectors(matrix: "csr_array", count: int, mass: "csr_array | None" = None) -> np.ndarray:
    """Of a positive semi-definite matrix, in ascending order, without the first, which is constant."""
    from scipy.sparse.linalg import eigsh

    start = np.random.default_rng(0).uniform(-1, 1, matrix.shape[0])
    values, vectors = eigsh(matrix.tocsc(), count + 1, mass, sigma=-1e-8, v0=start, tol=1e-8)
    return vectors[:, np.argsort(values)[1:]]


def first_copies(space: Space) -> np.ndarray:
    """For each reference the first that equals it. A graph breaks ties at random, and would tell copies apart."""
    first: dict[bytes, int] = {}
    return np.array([first.setdefault(each.tobytes(), index) for index, each in enumerate(space.descriptions)])


def _bridge_parts(joined: np.ndarray, distances: np.ndarray) -> None:
    """Boruvka's algorithm: join each part to its nearest other, until there is one."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    while (found := connected_components(csr_array(joined), directed=False))[0] > 1:
        count, part_of = found
        for part in range(count):
            members = np.flatnonzero(part_of == part)
            outward = np.where(part_of == part, np.inf, distances[members])
            member, other = np.unravel_index(outward.argmin(), outward.shape)
            joined[members[member], other] = True


def _close_in_time(frames: np.ndarray, reach: float) -> np.ndarray:
    """Frames within reach of each other; and consecutive references, however thinly the video was sampled."""
    close = (frames[:, None] <= frames + reach) & (frames[:, None] >= frames - reach)
    close |= np.eye(len(frames), k=1, dtype=bool) | np.eye(len(frames), k=-1, dtype=bool)
    np.fill_diagonal(close, False)
    return close
