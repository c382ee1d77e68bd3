"""The shape of the moving tube. A place on its wall is (angle, depth); lengths are in tube radii."""

from dataclasses import dataclass

import numpy as np

FAR = 9.0
"""The lamp lights nothing beyond this distance."""
REFINEMENTS = 4


@dataclass(frozen=True)
class Hits:
    """Where rays meet the wall."""

    angle: np.ndarray
    depth: np.ndarray
    distance: np.ndarray
    facing: np.ndarray
    """The cosine between the ray and the wall's normal."""


@dataclass(frozen=True)
class Tube:
    """Its slopes are gentle, so that no near fold hides the wall behind it."""

    anatomy: float
    """A phase that sets where this patient's folds lie."""
    time: float

    def point(self, angle: float, depth: float) -> np.ndarray:
        """Where a place on the wall is now."""
        around = angle - self._twist(np.asarray(depth))
        along = depth - self._slide(around)
        radius = self._radius(around, along)
        return np.array([radius * np.cos(around), radius * np.sin(around), along])

    def trace(self, origin: np.ndarray, rays: np.ndarray) -> Hits:
        """Follow unit rays (3 x height x width) from a point inside."""
        x, y, z = origin.tolist()
        across = np.maximum(rays[0] ** 2 + rays[1] ** 2, 1e-6)
        outward = x * rays[0] + y * rays[1]
        radius = np.ones_like(across)
        # Meet a cylinder, take the wall's radius there, and meet that cylinder instead.
        for _ in range(REFINEMENTS):
            root = np.sqrt(outward**2 + across * (radius**2 - x * x - y * y))
            distance = np.minimum((root - outward) / across, FAR)
            around, along = np.arctan2(y + distance * rays[1], x + distance * rays[0]), z + distance * rays[2]
            radius = self._radius(around, along)
        depth = along + self._slide(around)
        angle = around + self._twist(depth)
        rings = np.sin(4.3 * depth + 1.3 * np.sin(2 * angle + depth) + self.anatomy) * np.sin(0.8 * depth + angle)
        slope = 20 * (radius - self._radius(around, along + 0.05)) + 0.11 * rings
        return Hits(angle, depth, distance, np.clip(root / radius + slope * rays[2], 0, 1))

    def hides(self, origin: np.ndarray, point: np.ndarray) -> bool:
        """Whether a fold stands between a point inside and a point on the wall."""
        return False

    def carry(self, point: np.ndarray) -> np.ndarray:
        """Where a point of the scope's path is now. This wall moves too little to push the scope aside."""
        return point

    def _radius(self, around: np.ndarray, along: np.ndarray) -> np.ndarray:
        oval = (0.09 + 0.04 * float(np.sin(1.3 * self.time))) * np.cos(2 * around + 0.35 * along + self.anatomy)
        folds = 0.035 * np.cos(5 * around - 0.6 * along + 3 * self.anatomy)
        peristalsis = 0.06 * np.sin(1.2 * along - 1.1 * self.time)
        return 1 + oval + folds + peristalsis

    def _slide(self, around: np.ndarray) -> np.ndarray:
        return 0.08 * np.sin(around + 1.5 * self.time)

    def _twist(self, depth: np.ndarray) -> np.ndarray:
        return 0.05 * np.sin(1.4 * depth + 0.9 * self.time)
