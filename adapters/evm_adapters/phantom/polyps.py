"""Raised lesions: ellipsoid lobes that stand on the wall, move with it and hide what lies behind them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evm_adapters.phantom.tissue import Mucosa, Tissue
from evm_adapters.phantom.tube import Tube

SMALLEST = 0.17
LARGEST = 0.48
TALLEST = 0.36
LOBED_SHARE = 0.4


class Surface(NamedTuple):
    """Where rays meet a polyp."""

    distance: np.ndarray
    """Infinite for a ray that misses it."""
    facing: np.ndarray
    point: np.ndarray
    """In the polyp's own axes, as a share of its radius."""


@dataclass(frozen=True)
class Polyp:
    """Its own axes are two along the wall and one into the lumen. Lengths are in tube radii."""

    place: tuple[float, float]
    heading: float
    lobes: np.ndarray
    """For each, a centre and three half axes. The first is the body."""
    skin: Tissue

    @classmethod
    def grow(cls, random: np.random.Generator, place: tuple[float, float], mucosa: Mucosa, largest: float) -> "Polyp":
        radius, oval = random.uniform(SMALLEST, largest), random.uniform(1, 1.2)
        axes = np.array([radius * oval, radius / oval, min(radius * random.uniform(0.55, 0.95), TALLEST)])
        # From sessile, half sunk in the wall, to nearly stalked.
        centre = np.array([0, 0, random.uniform(0.05, 0.5) * axes[2]])
        lobes = [(centre, axes)]
        for _ in range(random.integers(3, 8) if random.random() < LOBED_SHARE else 0):
            bearing, rise = random.uniform(0, 2 * np.pi), random.uniform(0.1, 1.2)
            outward = np.array([np.cos(bearing) * np.cos(rise), np.sin(bearing) * np.cos(rise), np.sin(rise)])
            lobes.append((centre + 0.6 * axes * outward, axes * random.uniform(0.45, 0.6)))
        return cls(place, random.uniform(0, np.pi), np.array(lobes), Tissue.of_a_polyp(random, mucosa))

    @property
    def radius(self) -> float:
        """Of a ball as large as its body."""
        return float(np.cbrt(self.lobes[0, 1].prod()))

    def middle(self, tube: Tube) -> np.ndarray:
        """The middle of what stands above the wall."""
        foot, axes = self._stance(tube)
        return foot + axes[2] * self.lobes[0, :, 2].sum() * 0.35

    def trace(self, tube: Tube, origin: np.ndarray, rays: np.ndarray) -> Surface:
        """Follow unit rays (3 x height x width) from a point outside it."""
        foot, axes = self._stance(tube)
        start = (axes @ (origin - foot)).astype(np.float32)[:, None, None]
        rays = np.tensordot(axes.astype(np.float32), rays, 1)
        nearest = np.full(rays.shape[1:], np.inf, np.float32)
        facing = np.zeros_like(nearest)
        for centre, half_axes in self.lobes.astype(np.float32)[..., None, None]:
            # Squeezed along its axes, a lobe is the unit ball.
            offset, heading = (start - centre) / half_axes, rays / half_axes
            speed, closing = (heading**2).sum(axis=0), -(offset * heading).sum(axis=0)
            chord = np.sqrt(np.maximum(closing**2 - speed * ((offset**2).sum() - 1), 0))
            distance = (closing - chord) / speed
            nearer = (chord > 0) & (distance > 0) & (distance < nearest)
            normal = (offset + distance * heading) / half_axes
            nearest = np.where(nearer, distance, nearest)
            facing = np.where(nearer, chord / np.linalg.norm(normal, axis=0), facing)
        point = start + np.nan_to_num(nearest, posinf=0) * rays
        return Surface(nearest, facing, point / self.radius)

    def hides(self, tube: Tube, origin: np.ndarray, point: np.ndarray) -> bool:
        distance = np.linalg.norm(point - origin)
        ray = (point - origin) / distance
        return bool(self.trace(tube, origin, ray[:, None, None]).distance.item() < distance)

    def _stance(self, tube: Tube) -> tuple[np.ndarray, np.ndarray]:
        """Its foot, and its own axes as rows."""
        foot = tube.point(*self.place)
        inward = -np.array([*foot[:2], 0]) / np.hypot(*foot[:2])
        along = np.array([0, 0, 1.0])
        first = np.cos(self.heading) * along + np.sin(self.heading) * np.cross(inward, along)
        return foot, np.array([first, np.cross(inward, first), inward])
