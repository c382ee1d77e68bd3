"""A tube that swells, flattens, contracts and shears, and that closes in folds where it joins the stomach."""

from dataclasses import dataclass

import numpy as np

from evm_adapters.phantom.tube import FAR, Hits, Tube

GRID = 112
"""Rays along each side of the field: the edge of a fold needs more than a smooth tube does."""
WIDEST = 1.9
"""The wall is nowhere farther than this from the axis."""
STEPS = 14
REFINEMENTS = 4
GRAZING = 0.12
"""A line of sight that meets the wall at a lower slope sees it edge on."""
CLEAR_OF_A_FOLD = 0.03


@dataclass(frozen=True)
class Oesophagus(Tube):
    """Its folds can hide the wall behind them."""

    junction: float
    """The depth at which it is narrowest."""

    def trace(self, origin: np.ndarray, rays: np.ndarray) -> Hits:
        distance = self._distance_to_wall(origin, rays)
        x, y, along = _along_rays(origin, rays, distance)
        around = np.arctan2(y, x)
        depth = along + self._slide(around)
        return Hits(around + self._twist(depth), depth, distance, self._facing(around, along, rays))

    def hides(self, origin: np.ndarray, point: np.ndarray) -> bool:
        """Also when the line of sight only grazes the wall, where no pixel may fall on the point."""
        distance = np.linalg.norm(point - origin)
        on_the_way = distance * np.linspace(0, 0.98, 50)
        clearance = self._clearance(origin, (point - origin) / distance, on_the_way)
        return bool(np.any(clearance < np.minimum(GRAZING * (distance - on_the_way), CLEAR_OF_A_FOLD)))

    def carry(self, point: np.ndarray) -> np.ndarray:
        """A point keeps its share of the way from the axis to the wall, so the scope stays inside."""
        x, y, depth = point.tolist()
        on_axis = np.array([0, 0, depth])
        return on_axis + np.hypot(x, y) * (self.point(np.arctan2(y, x), depth) - on_axis)

    def _distance_to_wall(self, origin: np.ndarray, rays: np.ndarray) -> np.ndarray:
        """Step along each ray until it is outside, then close in on the wall by false position."""
        sideways = np.maximum(np.hypot(rays[0], rays[1]), 1e-6)
        far = np.minimum((WIDEST + float(np.hypot(*origin[:2]))) / sideways, FAR)
        near, step = np.zeros_like(far), far / STEPS
        inside = np.ones(far.shape, bool)
        for _ in range(STEPS - 1):
            inside &= self._clearance(origin, rays, near + step) > 0
            near += inside * step
        far = near + step
        at_near, at_far = self._clearance(origin, rays, near), self._clearance(origin, rays, far)
        for _ in range(REFINEMENTS):
            share = at_near / np.maximum(at_near - np.minimum(at_far, 0), 1e-6)
            middle = near + share * (far - near)
            at_middle = self._clearance(origin, rays, middle)
            inside = at_middle > 0
            near, at_near = np.where(inside, middle, near), np.where(inside, at_middle, at_near)
            far, at_far = np.where(inside, far, middle), np.where(inside, at_far, at_middle)
        return middle

    def _clearance(self, origin: np.ndarray, rays: np.ndarray, distance: np.ndarray) -> np.ndarray:
        """How far inside the wall each ray is at that distance."""
        x, y, along = _along_rays(origin, rays, distance)
        return self._radius(np.arctan2(y, x), along) - np.sqrt(x * x + y * y)

    def _facing(self, around: np.ndarray, along: np.ndarray, rays: np.ndarray) -> np.ndarray:
        nudge = 0.01
        radius = self._radius(around, along)
        slope_around = (self._radius(around + nudge, along) - radius) / (nudge * radius)
        slope_along = (self._radius(around, along + nudge) - radius) / nudge
        slope_along += self._wrinkles(around, along)
        outward = rays[0] * np.cos(around) + rays[1] * np.sin(around)
        sideways = rays[1] * np.cos(around) - rays[0] * np.sin(around)
        towards = outward - slope_around * sideways - slope_along * rays[2]
        return np.clip(towards / np.sqrt(1 + slope_around**2 + slope_along**2), 0, 1)

    def _radius(self, around: np.ndarray, along: np.ndarray) -> np.ndarray:
        collapse = 0.5 + 0.5 * float(np.sin(0.45 * self.time))
        closing = 1 / (1 + (1.3 * (along - self.junction)) ** 2)
        bend = 0.15 * np.cos(around + 0.7 * along + (2 * self.anatomy + 0.2 * self.time))
        oval = (0.06 + 0.16 * collapse) * np.cos(
            2 * around + 0.35 * along + (self.anatomy + float(np.sin(0.3 * self.time)))
        )
        folds = (0.03 * collapse + 0.09 * closing) * np.cos(7 * around + 9 * bend + 3 * self.anatomy)
        contraction = 0.08 * np.sin(2.1 * along + 4 * bend - 0.8 * self.time)
        return (
            (1.1 - 0.25 * collapse) * (1 - (0.35 + 0.4 * collapse) * closing) * (1 + bend + oval + folds + contraction)
        )

    def _wrinkles(self, around: np.ndarray, along: np.ndarray) -> np.ndarray:
        """The slope of rings that come and go. They are too low to move the wall, and only shade it."""
        rings = np.sin(13 * along + 2.5 * np.sin(2 * around + 1.7 * along) + 1.5 * np.sin(5 * along + 0.5 * self.time))
        showing = np.maximum(np.sin(around + 1.9 * along + 0.4 * self.time), 0)
        return 0.16 * rings * showing

    def _slide(self, around: np.ndarray) -> np.ndarray:
        return 0.16 * np.sin(around + 0.7 * self.time) + 0.035 * np.sin(3 * around - 1.1 * self.time)

    def _twist(self, depth: np.ndarray) -> np.ndarray:
        return 0.11 * np.sin(1.4 * depth + 0.6 * self.time) + 0.02 * np.sin(4 * depth - 1.3 * self.time)


def _along_rays(origin: np.ndarray, rays: np.ndarray, distance: np.ndarray) -> list[np.ndarray]:
    """The x, y and z of the point at that distance on each ray."""
    return [start + distance * ray for start, ray in zip(origin.tolist(), rays, strict=True)]
