"""Follows sites by optical flow between recognitions, and lets go when it is no longer sure."""

import math
from dataclasses import dataclass

import numpy as np

from evm_platform.sdk import Field, Look, Picture, Point, Sighting, Tracker, Tracking
from evm_plugins._alignment.confidence import DIMMEST, SURE
from evm_plugins._alignment.detail import from_detail, lighting_at, to_detail
from evm_plugins._alignment.motion import motion
from evm_plugins._alignment.warp import Warp

AGREEING_LOOKS = 3
"""A sure sighting is shown at once. A weaker one must be seen this often, at the point to which the flow has led."""
SAME_POINT = 0.05
"""As a share of the picture's side."""
EDGE = 0.03
"""A point within this share of the side from the field's edge has tissue on one side only, and is not shown."""
LEAST_SUPPORT = 1.5
"""Flow matches around a site, weighted by nearness, without which it is lost."""
SPOILT_AGEING = 12
"""Flow drifts in spoilt frames, so a track ages this many times faster in them."""
WAITING_AGEING = 4
"""And this many times faster while it waits for agreeing looks."""


class Flow(Tracker):
    interval: float = Field(
        default=0.16, ge=0, le=10, description="Seconds between looks; twice that while every marker is sure."
    )
    patience: float = Field(
        default=4, gt=0, le=60, description="Seconds for which a sure site is followed unconfirmed."
    )

    def start(self) -> Tracking:
        return _Following(self)


@dataclass
class _Track:
    point: Point | None
    confidence: float
    shown: bool
    looks: int = 1

    def move(self, warp: Warp, picture: Picture) -> bool:
        """Whether it could be followed into the picture."""
        if self.point is None:
            return True
        here = to_detail(picture, self.point)
        there = warp.carry(here)
        self.point = from_detail(picture, there)
        return (warp.nearness(here[None]) @ warp.weights)[0] >= LEAST_SUPPORT and lighting_at(picture, there) >= DIMMEST

    def agrees(self, sighting: Sighting, picture: Picture) -> bool:
        if self.point is None or sighting.point is None:
            return self.point == sighting.point
        return math.dist(self.point, sighting.point) <= SAME_POINT * max(picture.mask.shape)

    def confirm(self, sighting: Sighting) -> None:
        if self.point and sighting.point:
            # Flow is more exact than a weak sighting, and about as exact as a sure one.
            pull = 0.1 if self.shown and sighting.confidence < SURE else 0.5
            x, y = np.add(self.point, pull * np.subtract(sighting.point, self.point))
            self.point = float(x), float(y)
        self.confidence, self.looks = max(self.confidence, sighting.confidence), self.looks + 1
        self.shown |= sighting.confidence >= SURE or self.looks >= AGREEING_LOOKS

    def visible(self, picture: Picture) -> bool:
        if self.point is None or not self.shown:
            return self.shown
        around = np.add(self.point, EDGE * max(picture.mask.shape) * np.array([(1, 0), (-1, 0), (0, 1), (0, -1)]))
        return all(picture.contains((x, y)) for x, y in around)


class _Following:
    def __init__(self, settings: Flow) -> None:
        self._settings = settings
        self._tracks: dict[str, _Track] = {}
        self._before: Picture | None = None
        self._next_look = -math.inf

    def __call__(self, picture: Picture, informative: bool, look: Look) -> list[Sighting]:
        if picture.moment.still:
            return look() if informative else []
        now, shown = picture.moment.time, {site for site, track in self._tracks.items() if track.shown}
        if self._tracks and self._before:
            self._follow(self._before, picture, informative)
        self._before = picture
        if not informative:
            self._next_look = now
            return []
        if now >= self._next_look - 1e-3 or not shown <= self._tracks.keys():
            for sighting in look():
                self._weigh(sighting, picture)
            self._next_look = now + self._settings.interval * self._leisure()
        return [
            Sighting(site, each.point, each.confidence) for site, each in self._tracks.items() if each.visible(picture)
        ]

    def _leisure(self) -> float:
        """Look sooner while a sighting waits to be confirmed, and later while every marker is sure."""
        if not all(track.shown for track in self._tracks.values()):
            return 0.5
        return 2 if self._tracks and all(track.confidence >= SURE for track in self._tracks.values()) else 1

    def _follow(self, before: Picture, picture: Picture, informative: bool) -> None:
        warp = motion(before, picture)
        age = abs(picture.moment.time - before.moment.time) * (1 if informative else SPOILT_AGEING)
        for site, track in list(self._tracks.items()):
            # Flow cannot tell when a scene has been left, so a scene lasts only while looks keep finding it.
            ageing = SPOILT_AGEING if track.point is None else 1 if track.shown else WAITING_AGEING
            track.confidence *= 0.5 ** (age * ageing / self._settings.patience)
            if warp is None or track.confidence < 0.5 or not track.move(warp, picture):
                del self._tracks[site]

    def _weigh(self, sighting: Sighting, picture: Picture) -> None:
        track, sure = self._tracks.get(sighting.site), sighting.confidence >= SURE
        if track and track.agrees(sighting, picture):
            track.confirm(sighting)
        elif sure or not (track and track.shown):
            self._tracks[sighting.site] = _Track(sighting.point, sighting.confidence, shown=sure)
