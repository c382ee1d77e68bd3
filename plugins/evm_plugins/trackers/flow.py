"""Follows sites by optical flow between recognitions, and lets go when it is no longer sure."""

import math
from dataclasses import dataclass

import numpy as np

from evm_platform.sdk import Field, Look, Picture, Point, Sighting, Tracker, Tracking
from evm_plugins._alignment.detail import DIMMEST, from_detail, lighting_at, to_detail
from evm_plugins._alignment.motion import motion

SURE = 0.9
"""A sighting this sure is shown at once. A weaker one must be seen again, at the point to which the flow has led."""
AGREEING_LOOKS = 3
SAME_POINT = 0.05
"""As a share of the picture's side."""
EDGE = 0.03
"""A point within this share of the side from the field's edge has tissue on one side only, and is not shown."""
LEAST_SUPPORT = 1.5
"""Flow matches around a site, weighted by nearness, without which it is lost."""


class Flow(Tracker):
    interval: float = Field(default=0.16, ge=0, le=10, description="Seconds between looks.")
    patience: float = Field(default=4, gt=0, le=60, description="Seconds for which a site is followed unconfirmed.")

    def start(self) -> Tracking:
        return _Following(self)


@dataclass
class _Track:
    point: Point | None
    confidence: float
    confirmed_at: float
    looks: int = 1
    shown: bool = False


class _Following:
    def __init__(self, settings: Flow) -> None:
        self._settings = settings
        self._tracks: dict[str, _Track] = {}
        self._before: Picture | None = None
        self._next_look = -math.inf

    def __call__(self, picture: Picture, informative: bool, look: Look) -> list[Sighting]:
        if picture.moment.still:
            return look() if informative else []
        now = picture.moment.time
        lost = self._follow(picture)
        self._before = picture
        if lost or not informative:
            self._next_look = now
        if informative and now >= self._next_look - 1e-3:
            self._next_look = now + self._settings.interval
            self._tracks = {site: track for site, track in self._tracks.items() if track.point}
            for sighting in look():
                self._confirm(sighting, picture)
        if not informative:
            return []
        return [
            Sighting(site, t.point, self._confidence(t, now))
            for site, t in self._tracks.items()
            if t.shown and not _at_edge(picture, t.point)
        ]

    def _follow(self, picture: Picture) -> bool:
        """Move the tracks into this picture, and say whether a marker was lost."""
        if not self._tracks or self._before is None:
            return False
        warp, kept = motion(self._before, picture), {}
        for site, track in self._tracks.items():
            if warp is None or self._confidence(track, picture.moment.time) < 0.5:
                continue
            if track.point:
                at = to_detail(picture, track.point)[None]
                there = warp(at)[0]
                track.point = from_detail(picture, there)
                if (warp.nearness(at) @ warp.weights)[0] < LEAST_SUPPORT or lighting_at(picture, there) < DIMMEST:
                    continue
            kept[site] = track
        lost = any(track.shown and site not in kept for site, track in self._tracks.items())
        self._tracks = kept
        return lost

    def _confirm(self, sighting: Sighting, picture: Picture) -> None:
        now, track = picture.moment.time, self._tracks.get(sighting.site)
        if track and track.point and sighting.point:
            agrees = math.dist(track.point, sighting.point) <= SAME_POINT * max(picture.mask.shape)
            if agrees:
                held = self._confidence(track, now)
                share = (
                    sighting.confidence / (sighting.confidence + held)
                    if sighting.confidence >= SURE or not track.shown
                    else 0.1
                )
                x, y = np.add(track.point, share * np.subtract(sighting.point, track.point))
                track.point, track.confidence, track.confirmed_at = (x, y), max(held, sighting.confidence), now
                track.looks += 1
                track.shown |= sighting.confidence >= SURE or track.looks >= AGREEING_LOOKS
                return
            if track.shown and sighting.confidence < SURE:
                return
        self._tracks[sighting.site] = _Track(
            sighting.point, sighting.confidence, now, shown=sighting.confidence >= SURE
        )

    def _confidence(self, track: _Track, now: float) -> float:
        return track.confidence * 0.5 ** ((now - track.confirmed_at) / self._settings.patience)


def _at_edge(picture: Picture, point: Point | None) -> bool:
    if point is None:
        return False
    around = np.add(point, EDGE * max(picture.mask.shape) * np.array([(1, 0), (-1, 0), (0, 1), (0, -1)]))
    return not all(picture.contains((x, y)) for x, y in around)
