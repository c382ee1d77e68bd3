"""The scope's wide-angle lens, and the path along which it visits the sites."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

EDGE = 0.52
"""The lens is stereographic; this is tan(a / 2) at the field's edge, where a is 55 degrees."""
FRAMES_PER_STOP = 150
LEAD_IN = 4.5
"""How far before the nearest site the path begins or ends."""


class Stop(NamedTuple):
    """What the scope pauses to look at."""

    angle: float | None
    """None when the sites lie all round the wall."""
    depth: float
    sites: range
    girth: float
    """The radius of what stands on the wall there."""


@dataclass(frozen=True)
class Camera:
    position: np.ndarray
    target: np.ndarray
    roll: float
    edge: float = EDGE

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
        square = self.edge**2 * (u * u + v * v)
        local = np.stack([2 * self.edge * u, 2 * self.edge * v, 1 - square]) / (1 + square)
        return np.tensordot(self.axes.T.astype(np.float32), local, 1)

    def project(self, point: np.ndarray) -> tuple[np.ndarray, float]:
        """A point's (u, v) in the picture, and its distance."""
        local = self.axes @ (point - self.position)
        distance = float(np.linalg.norm(local))
        return local[:2] / (self.edge * (distance + local[2])), distance

    def outline(self, centre: np.ndarray, radius: float) -> tuple[np.ndarray, float]:
        """The circle that a ball makes in the picture. It has no end if the ball reaches behind the lens."""
        local = self.axes @ (centre - self.position)
        tangent = np.sqrt(max(local @ local - radius**2, 0))
        if not tangent or tangent + local[2] <= 0:
            return np.zeros(2), np.inf
        scale = self.edge * (tangent + local[2])
        return local[:2] / scale, float(radius / scale)


def plan_path(
    random: np.random.Generator, stops: list[Stop], times: np.ndarray, distance: float, turn: float, withdrawing: bool
) -> tuple[list[Camera], list[int]]:
    """A camera for each time, and for each site the index of the frame in which the scope stops at it.

    A long examination goes to and fro between the sites.
    """
    frames = len(times)
    to_and_fro = [*range(len(stops)), *range(len(stops) - 2, 0, -1)]
    route = [stops[index] for index in np.resize(to_and_fro, max(len(stops), frames // FRAMES_PER_STOP))]
    poses = [_down_the_lumen(random, stops[0].depth - LEAD_IN * min(distance, 1))]
    for stop in route:
        poses += [_down_the_lumen(random, stop.depth - 2 * distance), _at_a_stop(random, stop, distance)]
    held_back = 2.7 * max(distance - 1, 0)
    poses.append(_down_the_lumen(random, route[-1].depth + 0.3 - held_back))

    progress = np.linspace(0, len(poses) - 1, frames)[:: -1 if withdrawing else 1]
    eased = progress - 0.8 * np.sin(2 * np.pi * progress) / (2 * np.pi)
    path = np.stack([np.interp(eased, range(len(poses)), values) for values in np.transpose(poses)], axis=1)
    rates, phases = random.uniform(1, 5, (2, 3, 7))
    tremor = np.sin(times[:, None, None] * rates + 10 * phases).mean(axis=1)
    path += tremor * (0.05, 0.05, 0.08, 0.08, 0.08, 0, 0.06)
    cameras = [Camera(row[:3], row[3:6], row[6] + np.radians(turn)) for row in path]
    arrivals = [int(np.abs(progress - 2 * index - 2).argmin()) for index in range(len(stops))]
    return cameras, [arrival for arrival, stop in zip(arrivals, stops, strict=True) for _ in stop.sites]


def _down_the_lumen(random: np.random.Generator, depth: float) -> np.ndarray:
    """A pose: position, target and roll."""
    return random.normal((0, 0, depth, 0, 0, depth + 2, 0), (0.1, 0.1, 0.1, 0.2, 0.2, 0, 0.12))


def _at_a_stop(random: np.random.Generator, stop: Stop, distance: float) -> np.ndarray:
    if stop.angle is None:
        return _down_the_lumen(random, stop.depth - 0.8 - distance)
    x, y, depth = np.cos(stop.angle), np.sin(stop.angle), stop.depth
    pose = np.array([0.1 * x, 0.1 * y, depth - 1.2, 0.75 * x, 0.75 * y, depth, 0])
    pose += random.uniform(-1, 1, 7) * (0.2, 0.2, 0.2, 0.18, 0.18, 0, 0.2)
    if distance < 1:
        inset = 1 - 0.6 * stop.girth
        near_side = inset * x, inset * y, depth - 0.8 * stop.girth
        pose[:6] += (1 - distance) * (np.tile(near_side, 2) - pose[:6])
    else:
        # The opposite wall is in the way, so the scope can only draw back.
        pose[2] -= 1.2 * (distance - 1)
    return pose
