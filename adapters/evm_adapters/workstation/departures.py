"""Arrows towards sites that have just left the picture."""

import math
from dataclasses import dataclass

import numpy as np

from evm_platform.picture import SIDE, Picture
from evm_platform.results import FrameResult

ARROW_SECONDS = 2.0
NEAR_EDGE = 0.1 * SIDE
INSET = 0.08 * SIDE
MIDDLE = np.full(2, (SIDE - 1) / 2)


@dataclass(frozen=True)
class Departure:
    site: str
    x: float
    y: float
    """Where to draw the arrow, in pixels of the full frame."""
    angle: float
    """Degrees clockwise from pointing right."""
    until: float


class Departures:
    """A site has left if it was last seen near the field's edge, on its way out. One that is merely lost gets none."""

    def __init__(self) -> None:
        self._points: dict[str, np.ndarray] = {}
        self._leaving: dict[str, np.ndarray] = {}
        self._arrows: list[Departure] = []

    def update(self, result: FrameResult, picture: Picture) -> None:
        if not result.moment.follows:
            self._points, self._leaving, self._arrows = {}, {}, []
        now, seen = result.moment.time, {each.site for each in result.sightings}
        gone = [_arrow(site, point, picture, now) for site, point in self._leaving.items() if site not in seen]
        self._arrows = [each for each in self.at(now) if each.site not in seen] + gone
        points = {s.site: np.array(picture.placement.from_frame(s.point)) for s in result.sightings if s.point}
        self._leaving = {
            site: point
            for site, point in points.items()
            if site in self._points and _is_leaving(self._points[site], point, picture)
        }
        self._points = points

    def at(self, time: float) -> list[Departure]:
        return [each for each in self._arrows if time < each.until]


def _outward(point: np.ndarray) -> np.ndarray:
    return (point - MIDDLE) / max(1.0, math.dist(point, MIDDLE))


def _is_leaving(before: np.ndarray, point: np.ndarray, picture: Picture) -> bool:
    step, outward = point - before, _outward(point)
    return bool(step @ outward > 0) and not picture.contains(tuple(point + step + NEAR_EDGE * outward))


def _arrow(site: str, point: np.ndarray, picture: Picture, now: float) -> Departure:
    outward = _outward(point)
    x, y = picture.placement.to_frame(tuple(point - INSET * outward))
    return Departure(site, x, y, math.degrees(math.atan2(outward[1], outward[0])), now + ARROW_SECONDS)
