"""Follows sites by optical flow between detections. A track is tentative, confirmed, coasting or lost."""

import math

import numpy as np

from evm_platform.sdk import Field, Look, Picture, Sighting, Tracker, Tracking
from evm_plugins._alignment.detail import lighting_at, to_detail
from evm_plugins._alignment.motion import motion
from evm_plugins._evidence import SURE
from evm_plugins.trackers._track import State, Track

FAINTEST = 0.15
"""From this confidence on, a weak detection where flow has led is no miss."""
SPOILT_AGEING = 6
"""Flow drifts in spoilt frames, so tracks age this much faster there."""
EDGE = 0.03
"""No marker lies within this share of the side from the field's edge."""


class Flow(Tracker):
    weighs_hunches = True

    interval: float = Field(default=0.16, ge=0, le=10, description="Seconds between detections.")
    interval_factor: float = Field(
        default=3, ge=1, le=100, description="The interval is so much longer in spoilt frames, or if all is sure."
    )
    at_once: float = Field(default=0.95, ge=0, le=1, description="From this confidence, one detection gives a marker.")
    likely: float = Field(default=0.75, ge=0, le=1, description="Otherwise two must agree, and one must reach this.")
    patience: float = Field(default=2, gt=0, le=60, description="Seconds for which a site is followed undetected.")
    miss_cost: float = Field(default=0.5, ge=0, le=60, description="Seconds of that which each miss takes away.")
    dimmest: float = Field(default=0.3, ge=0, le=1, description="With less of the median light, a site is lost.")

    def start(self) -> Tracking:
        return _Following(self)


class _Following:
    def __init__(self, settings: Flow) -> None:
        self._settings = settings
        self._tracks: dict[str, Track] = {}
        self._before: Picture | None = None
        self._last_detection = -math.inf
        self._was_spoilt = self._others_near = False

    def __call__(self, picture: Picture, informative: bool, look: Look) -> list[Sighting]:
        if picture.moment.still:
            return [each for each in look() if not each.hunch]
        shown = {site for site, track in self._tracks.items() if track.shown}
        if self._tracks and self._before:
            self._follow(self._before, picture, informative)
        urgent = informative and (self._was_spoilt or not shown <= self._tracks.keys())
        self._before, self._was_spoilt = picture, not informative
        if urgent or picture.moment.time - self._last_detection >= self._wait(informative) - 1e-3:
            self._last_detection = picture.moment.time
            self._detected(look(), picture, informative)
        return [self._marker(track) for track in self._tracks.values() if _is_visible(track, picture, informative)]

    def _wait(self, informative: bool) -> float:
        settings, tracks = self._settings, self._tracks.values()
        if not informative and not any(track.seen_while_spoilt for track in tracks):
            return settings.interval * settings.interval_factor
        if any(track.state is State.TENTATIVE for track in tracks):
            return settings.interval / 2
        sure = all(each.state is State.CONFIRMED and each.sighting.confidence >= settings.at_once for each in tracks)
        if not (tracks and sure):
            return settings.interval
        return settings.interval * (min(settings.interval_factor, 2) if self._others_near else settings.interval_factor)

    def _marker(self, track: Track) -> Sighting:
        return track.marker(half_life=2 * self._settings.patience)

    def _follow(self, before: Picture, picture: Picture, informative: bool) -> None:
        points = [track.sighting.point for track in self._tracks.values()]
        around = [to_detail(before, point) for point in points if point] if all(points) else []
        flow = motion(before, picture, np.array(around))
        seconds = abs(picture.moment.time - before.moment.time)
        for track in self._tracks.values():
            track.seen_while_spoilt &= not informative
            track.follow(flow, picture, seconds * (1 if informative or track.seen_while_spoilt else SPOILT_AGEING))
            point = track.sighting.point
            if point and lighting_at(picture, to_detail(picture, point)) < self._settings.dimmest:
                track.state = State.LOST  # It has gone down the lumen.
        self._let_go()

    def _detected(self, detections: list[Sighting], picture: Picture, informative: bool) -> None:
        # The judge's doubt counts too, so in a spoilt frame only a sure detection does.
        found = {each.site: each for each in detections if each.confidence >= (FAINTEST if informative else SURE)}
        for site, track in self._tracks.items():
            if site in found and track.agrees_with(found[site], picture):
                self._hit(track, found.pop(site), informative)
            elif informative or track.seen_while_spoilt:
                self._miss(track)
        self._let_go()
        for site, detection in found.items():
            if site not in self._tracks or detection.confidence >= SURE:
                self._tracks[site] = self._begun(detection, informative)
        self._others_near = any(each.site not in self._tracks for each in detections)

    def _begun(self, detection: Sighting, informative: bool) -> Track:
        track = Track(detection, State.CONFIRMED if detection.confidence >= self._settings.at_once else State.TENTATIVE)
        track.renew(detection, detection.confidence, informative)
        return track

    def _hit(self, track: Track, detection: Sighting, informative: bool) -> None:
        track.correct(detection)
        confidence = max(self._marker(track).confidence, detection.confidence)
        if not detection.hunch:
            track.renew(detection, confidence, informative)
        if track.shown:
            track.state = State.COASTING if detection.hunch else State.CONFIRMED
        elif confidence >= self._settings.likely:
            track.state = State.CONFIRMED

    def _miss(self, track: Track) -> None:
        """Flow can be sure of itself and wrong, and cannot tell when a scene has been left."""
        track.age += self._settings.miss_cost
        track.state = State.COASTING if track.shown and track.sighting.point else State.LOST

    def _let_go(self) -> None:
        for track in self._tracks.values():
            if track.age > self._settings.patience or (track.shown and self._marker(track).confidence < 0.5):
                track.state = State.LOST
        self._tracks = {site: track for site, track in self._tracks.items() if track.state is not State.LOST}


def _is_visible(track: Track, picture: Picture, informative: bool) -> bool:
    if not (track.shown and (informative or track.seen_while_spoilt)):
        return False
    if track.sighting.point is None:
        return True
    steps = EDGE * max(picture.mask.shape) * np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])
    return all(picture.contains((x, y)) for x, y in np.add(track.sighting.point, steps))
