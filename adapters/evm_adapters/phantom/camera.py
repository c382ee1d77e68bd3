"""The scope's wide-angle lens, and the path along which it visits the sites."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

EDGE = 0.52
"""The lens is stereographic; this is tan(a / 2) at the field's edge, where a is 55 degrees."""
FRAMES_PER_STOP = 150
LEAD_IN = 4.5
"""How far before the nearest site the path begins or ends."""


@dataclass(frozen=True)
class Camera:
    position: np.ndarray
    target: np.ndarray
    roll: float

    @cached_property
    def axes(self) -> np.ndarray:
        """Rows: right, down and forward."""
        forward = self.target - self.position
        forward = forward / np.linalg.norm(forward)
        right = np.array([np.cos(self.roll), np.sin(self.roll), 0])
        right = right - forward * (right @ forward)
        right = right / np.linalg.norm(right)
        return np.array([right, np.cross(forward, right), forward])

    def rays(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """Unit rays through points of the picture, whose longer side runs from -1 to 1."""
        square = EDGE**2 * (u * u + v * v)
        local = np.stack([2 * EDGE * u, 2 * EDGE * v, 1 - square]) / (1 + square)
        return np.tensordot(self.axes.T.astype(np.float32), local, 1)

    def project(self, point: np.ndarray) -> tuple[np.ndarray, float]:
        """A point's (u, v) in the picture, and its distance."""
        local = self.axes @ (point - self.position)
        distance = float(np.linalg.norm(local))
        return local[:2] / (EDGE * (distance + local[2])), distance


def plan_path(
    random: np.random.Generator, places: np.ndarray, frames: int, fps: float, turn: float, withdrawing: bool
) -> tuple[list[Camera], list[int]]:
    """A camera for each frame, and for each site the index of a frame that looks at it from close by.

    A long examination goes to and fro between the sites.
    """
    to_and_fro = [*range(len(places)), *range(len(places) - 2, 0, -1)]
    stops = np.resize(to_and_fro, max(len(places), frames // FRAMES_PER_STOP))
    poses = [_down_the_lumen(random, places[0, 1] - LEAD_IN)]
    for angle, depth in places[stops]:
        poses += [_down_the_lumen(random, depth - 2), _at_the_wall(random, angle, depth)]
    poses.append(_down_the_lumen(random, places[stops[-1], 1] + 0.3))

    progress = np.linspace(0, len(poses) - 1, frames)[:: -1 if withdrawing else 1]
    eased = progress - 0.8 * np.sin(2 * np.pi * progress) / (2 * np.pi)
    path = np.stack([np.interp(eased, range(len(poses)), values) for values in np.transpose(poses)], axis=1)
    rates, phases = random.uniform(1, 5, (2, 3, 7))
    tremor = np.sin(np.arange(frames)[:, None, None] / fps * rates + 10 * phases).mean(axis=1)
    path += tremor * (0.05, 0.05, 0.08, 0.08, 0.08, 0, 0.06)
    cameras = [Camera(row[:3], row[3:6], row[6] + np.radians(turn)) for row in path]
    return cameras, [int(np.abs(progress - 2 * site - 2).argmin()) for site in range(len(places))]


def _down_the_lumen(random: np.random.Generator, depth: float) -> np.ndarray:
    """A pose: position, target and roll."""
    return random.normal((0, 0, depth, 0, 0, depth + 2, 0), (0.1, 0.1, 0.1, 0.2, 0.2, 0, 0.12))


def _at_the_wall(random: np.random.Generator, angle: float, depth: float) -> np.ndarray:
    x, y = np.cos(angle), np.sin(angle)
    pose = np.array([0.1 * x, 0.1 * y, depth - 1.2, 0.75 * x, 0.75 * y, depth, 0])
    return pose + random.uniform(-1, 1, 7) * (0.2, 0.2, 0.2, 0.18, 0.18, 0, 0.2)
