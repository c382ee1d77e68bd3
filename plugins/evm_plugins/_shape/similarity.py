"""A rotation, a zoom and a shift. Points of the detail image are complex numbers here: x + iy."""

from typing import NamedTuple, TypeVar

import numpy as np

from evm_plugins._alignment.detail import SIDE

MIDDLE = complex(SIDE - 1, SIDE - 1) / 2
Points = TypeVar("Points", complex, np.ndarray)


class Similarity(NamedTuple):
    factor: complex = 1
    """Its length is the zoom, and its angle the rotation."""
    shift: complex = 0

    @classmethod
    def taking(cls, source: complex, target: complex, factor: complex) -> "Similarity":
        return cls(factor, target - factor * source)

    def __call__(self, points: Points) -> Points:
        return self.factor * points + self.shift

    def then(self, other: "Similarity") -> "Similarity":
        return Similarity(other.factor * self.factor, other(self.shift))

    def inverse(self) -> "Similarity":
        return Similarity(1 / self.factor, -self.shift / self.factor)

    def matrix(self) -> np.ndarray:
        """2 x 3, as OpenCV takes it."""
        factor, shift = complex(self.factor), complex(self.shift)
        return np.array([[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]])


def as_xy(points: complex | np.ndarray) -> np.ndarray:
    return np.stack([np.real(points), np.imag(points)], axis=-1)
