"""Descriptions together with the kernel that compares them."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from evm_platform.base.arrays import Descriptions

if TYPE_CHECKING:
    from evm_platform.stages.protocols import Kernel, Learner

State = dict[str, np.ndarray]
"""What a plugin has fitted: named numeric arrays, which is all that a baseline stores."""

FEWEST_TO_EMBED = 4
"""Fewer frames than this are compared as they are, without a learner."""

LARGEST_VALUE = 1e18
"""Of a kernel. Distances are squared in single precision."""

BLOCK = 256
"""Queries are compared this many at a time, which bounds memory."""


class Space:
    """Reference descriptions, and distances to them whichever way the kernel counts."""

    def __init__(self, kernel: "Kernel", descriptions: Descriptions) -> None:
        if kernel.vectors and len(descriptions) and descriptions.ndim != 2:
            raise kernel.fault("declares vectors, but its descriptions differ in length.")
        self.kernel = kernel
        self.descriptions = descriptions

    def __len__(self) -> int:
        return len(self.descriptions)

    @property
    def original(self) -> "Space":
        """The same references before any embedding."""
        return self

    def distances(self, queries: Descriptions) -> np.ndarray:
        """Shape (len(queries), len(self)), float32; 0 is identical.

        A similarity s becomes sqrt(2 (c - s)), where c is its ceiling. Raises `PluginError` if the kernel's `compare`
        breaks its protocol.
        """
        values = self._compare(queries, self.descriptions)
        if not self.kernel.larger_is_closer:
            return values
        gap = 2 * (self._ceiling - values)
        # A query may beat the ceiling; the sign keeps the order.
        return np.copysign(np.sqrt(np.abs(gap)), gap)

    def nearest(self, queries: Descriptions, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Indices of and distances to each query's nearest references, nearest first.

        Both have the shape (len(queries), min(count, len(self))).
        """
        blocks = [self.distances(queries[start : start + BLOCK]) for start in range(0, len(queries), BLOCK)]
        return _smallest(np.concatenate(blocks), min(count, len(self)))

    @cached_property
    def pairwise(self) -> np.ndarray:
        """References x references."""
        return np.maximum(self.distances(self.descriptions), 0)

    def neighbours(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Like `nearest` for the references themselves, each without itself."""
        others = self.pairwise.copy()
        np.fill_diagonal(others, np.inf)
        return _smallest(others, min(count, len(self) - 1))

    @cached_property
    def _ceiling(self) -> float:
        blocks = (self.descriptions[start : start + 16] for start in range(0, len(self), 16))
        return max(float(self._compare(block, block).max()) for block in blocks)

    def _compare(self, first: Descriptions, second: Descriptions) -> np.ndarray:
        values = self.kernel.compare(first, second)
        if not isinstance(values, np.ndarray) or values.shape != (len(first), len(second)):
            raise self.kernel.fault("must return an array of len(first) x len(second) from compare().")
        if values.dtype.kind not in "biuf" or not np.abs(values).max(initial=0) <= LARGEST_VALUE:
            raise self.kernel.fault(f"returned values that are not finite, real and within {LARGEST_VALUE:g}.")
        return values.astype(np.float32, copy=False)


class EmbeddedSpace(Space):
    """A space seen through a fitted learner: queries are placed, and distances are Euclidean."""

    def __init__(self, original: Space, learner: "Learner", points: np.ndarray, state: State) -> None:
        super().__init__(original.kernel, original.descriptions)
        self._original, self.learner, self.state = original, learner, state
        self.points = self._checked(points, len(original))

    @classmethod
    def fit(cls, original: Space, learner: "Learner", frames: np.ndarray) -> "EmbeddedSpace":
        fitted = learner.fit(original, frames)
        if not isinstance(fitted, tuple) or len(fitted) != 2:
            raise learner.fault("must return the coordinates and a state from fit().")
        return cls(original, learner, *fitted)

    @property
    def original(self) -> Space:
        return self._original

    def place(self, queries: Descriptions) -> np.ndarray:
        placed = self._checked(self.learner.place(self.state, self._original, queries), len(queries))
        if placed.shape[1] != self.points.shape[1]:
            raise self.learner.fault("must give as many coordinates from place() as from fit().")
        return placed

    def distances(self, queries: Descriptions) -> np.ndarray:
        return euclidean(self.place(queries), self.points)

    def _checked(self, points: np.ndarray, count: int) -> np.ndarray:
        if not isinstance(points, np.ndarray) or points.ndim != 2 or len(points) != count:
            raise self.learner.fault("must return one row of coordinates for each description.")
        if not np.isfinite(points).all():
            raise self.learner.fault("returned coordinates that are not finite.")
        return points


def euclidean(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Distances of shape (n, m) between the rows of arrays of shapes (n, d) and (m, d)."""
    squares = np.einsum("ij,ij->i", first, first)[:, None] + np.einsum("ij,ij->i", second, second)
    return np.sqrt(np.maximum(squares - 2 * (first @ second.T), 0))


def _smallest(distances: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    chosen = np.argpartition(distances, max(count - 1, 0), axis=1)[:, :count]
    values = np.take_along_axis(distances, chosen, axis=1)
    order = np.lexsort((chosen, values), axis=1)
    return np.take_along_axis(chosen, order, axis=1), np.take_along_axis(values, order, axis=1)
