"""Follows sites by optical flow between recognitions, and lets go when it is no longer sure."""

import math
from dataclasses import dataclass, replace

import numpy as np

from evm_platform.sdk import Field, Look, Picture, Sighting, Tracker, Tracking
from evm_plugins._alignment.detail import from_detail, lighting_at, pixels_of, to_detail
from evm_plugins._alignment.motion import motion
from evm_plugins._alignment.warp import Warp
from evm_plugins._tuning import SURE, number

SUSTAINED = 0.55
"""The confidence of a marker that only hunches keep alive."""


class Flow(Tracker):
    weighs_hunches = True

    interval: float = Field(default=0.16, ge=0, le=10, description="Seconds between looks.")
    patience: float = Field(
        default=4, gt=0, le=60, description="Seconds for which a sure site is followed unconfirmed."
    )
    sure_leisure: float = number(2, 1, 100, "The interval is this much longer while every marker is sure.")
    lone_leisure: float = number(
        1.5, 1, 100, "And this much longer again, if the last look had no hunch of another site."
    )
    spoilt_leisure: float = number(3, 1, 100, "The interval is this much longer in frames that the judge doubts.")
    at_once: float = number(0.95, 0, 1, "From this confidence on, one look is enough for a marker.")
    likely: float = number(0.75, 0, 1, "An aligned site is shown once two looks agree, if one has this confidence.")
    agreeing_looks: int = number(3, 1, 100, "A site known by its look is shown once seen so often where flow has led.")
    convincing: float = number(0.8, 0, 1, "One look of such a site must reach this confidence: video has many chances.")
    same_point: float = number(0.05, 0, 1, "Two points agree within this share of the side, or within their radius.")
    edge: float = number(0.03, 0, 0.5, "No marker lies within this share of the side from the field's edge.")
    least_support: float = number(1.5, 0, 100, "Flow matches round a site, weighted by nearness, or it is lost.")
    dimmest: float = number(0.3, 0, 1, "A site with less of the median light has gone down the lumen, and is lost.")
    spoilt_ageing: float = number(12, 1, 1000, "Flow drifts in spoilt frames, so tracks age this much faster there.")
    waiting_ageing: float = number(4, 1, 1000, "Tracks age this much faster while they wait for agreeing looks.")
    unconfirmed: float = number(0.8, 0, 1, "The share of its confidence that a site keeps if a look does not find it.")
    faintest: float = number(0.15, 0, 1, "From this confidence on, a hunch keeps a marker alive or counts as a look.")
    eager: float = number(0.3, 0, 60, "Seconds for which it looks twice as often, after spoilt frames or a lost site.")
    drift: float = number(5, 0, 224, "Pixels in 224 by which a followed point's radius grows in a second.")

    def start(self) -> Tracking:
        return _Following(self)


@dataclass
class _Track:
    sighting: Sighting
    shown: bool
    looks: int = 1
    peak: float = 0
    """The highest confidence of any of its looks."""
    despite_the_judge: bool = False
    """It was confirmed in the present run of doubted frames."""


class _Following:
    def __init__(self, settings: Flow) -> None:
        self._settings = settings
        self._tracks: dict[str, _Track] = {}
        self._before: Picture | None = None
        self._last_look = self._eager_until = -math.inf
        self._was_spoilt = self._others_near = False

    def __call__(self, picture: Picture, informative: bool, look: Look) -> list[Sighting]:
        if picture.moment.still:
            return [each for each in look() if not each.hunch]
        shown = {site for site, track in self._tracks.items() if track.shown}
        if self._tracks and self._before:
            self._follow(self._before, picture, informative)
        urgent = informative and (self._was_spoilt or not shown <= self._tracks.keys())
        if urgent:
            self._eager_until = picture.moment.time + self._settings.eager
        self._before, self._was_spoilt = picture, not informative
        if urgent or picture.moment.time - self._last_look >= self._wait(informative) - 1e-3:
            self._last_look = picture.moment.time
            self._confirm(look(), picture, informative)
        return [track.sighting for track in self._tracks.values() if self._visible(track, picture, informative)]

    def _wait(self, informative: bool) -> float:
        """Look sooner while a sighting waits to be confirmed, and later while every marker is sure."""
        settings, tracks = self._settings, self._tracks.values()
        if not informative and not any(track.despite_the_judge for track in tracks):
            return settings.interval * settings.spoilt_leisure
        if not all(track.shown for track in tracks) or (self._last_look < self._eager_until and not tracks):
            return settings.interval / 2
        if not tracks or any(track.sighting.confidence < SURE for track in tracks):
            return settings.interval
        return settings.interval * settings.sure_leisure * (1 if self._others_near else settings.lone_leisure)

    def _follow(self, before: Picture, picture: Picture, informative: bool) -> None:
        points = [track.sighting.point for track in self._tracks.values()]
        around = [to_detail(before, point) for point in points if point] if all(points) else []
        settings, warp = self._settings, motion(before, picture, np.array(around))
        seconds = abs(picture.moment.time - before.moment.time)
        for site, track in list(self._tracks.items()):
            track.despite_the_judge &= not informative
            age = seconds * (1 if informative or track.despite_the_judge else settings.spoilt_ageing)
            # Flow cannot tell when a scene has been left, so a scene lasts only while looks keep finding it.
            scene = track.sighting.point is None
            ageing = settings.spoilt_ageing if scene else 1 if track.shown else settings.waiting_ageing
            moved = self._moved(track.sighting, warp, picture, age) if warp else None
            self._keep(site, moved, 0.5 ** (age * ageing / settings.patience))

    def _moved(self, sighting: Sighting, warp: Warp, picture: Picture, age: float) -> Sighting | None:
        """None if it cannot be followed into the picture."""
        if sighting.point is None:
            return sighting
        here = to_detail(picture, sighting.point)
        there, support = warp.carry(here), (warp.nearness(here[None]) @ warp.weights)[0]
        if support < self._settings.least_support or lighting_at(picture, there) < self._settings.dimmest:
            return None
        # As the scope comes closer, an error grows with the tissue.
        stretch = max(1.0, float(np.linalg.norm(warp.overall[:, :2], 2)))
        drift = pixels_of(picture, self._settings.drift) * age**0.5
        radius = sighting.radius and math.hypot(stretch * sighting.radius, drift)
        return replace(sighting, point=from_detail(picture, there), radius=radius)

    def _confirm(self, sightings: list[Sighting], picture: Picture, informative: bool) -> None:
        for sighting in sightings:
            self._weigh(sighting, picture, informative)
        self._others_near = any(each.site not in self._tracks for each in sightings)
        # Flow can be sure of itself and wrong, so a look that finds no trace of a site speaks against its marker.
        found = {each.site for each in sightings if each.confidence >= self._settings.faintest}
        for site in self._tracks.keys() - found:
            self._keep(site, self._tracks[site].sighting, self._settings.unconfirmed)

    def _keep(self, site: str, sighting: Sighting | None, share: float) -> None:
        """With that share of its confidence, if that is still enough."""
        track = self._tracks[site]
        if sighting and share * sighting.confidence >= (0.5 if track.shown else self._settings.faintest):
            track.sighting = replace(sighting, confidence=share * sighting.confidence)
        else:
            del self._tracks[site]

    def _weigh(self, sighting: Sighting, picture: Picture, informative: bool) -> None:
        settings, track = self._settings, self._tracks.get(sighting.site)
        sure, aligned = sighting.confidence >= SURE, sighting.basis != "look"
        if sighting.hunch and sighting.confidence < settings.faintest:
            return
        if track and self._agree(track.sighting, sighting, picture):
            if sighting.hunch and not aligned:
                self._sustain(track)
                return
            track.sighting, track.looks = _fused(track.sighting, sighting), track.looks + 1
        elif (aligned or not sighting.hunch) and (sure or not (track and track.shown)):
            track = self._tracks[sighting.site] = _Track(sighting, shown=False)
        else:
            return
        track.peak = max(track.peak, sighting.confidence)
        track.despite_the_judge = not (informative or sighting.hunch)
        track.shown |= sighting.confidence >= settings.at_once or self._established(track)
        track.sighting = replace(track.sighting, hunch=False)
        self._sustain(track)

    def _sustain(self, track: _Track) -> None:
        if track.shown and track.sighting.confidence < SUSTAINED:
            track.sighting = replace(track.sighting, confidence=SUSTAINED)

    def _established(self, track: _Track) -> bool:
        if track.sighting.basis != "look":
            return track.looks > 1 and track.peak >= self._settings.likely
        return track.looks >= self._settings.agreeing_looks and track.peak >= self._settings.convincing

    def _agree(self, followed: Sighting, seen: Sighting, picture: Picture) -> bool:
        if followed.point is None or seen.point is None:
            return followed.point == seen.point
        allowed = max(self._settings.same_point * max(picture.mask.shape), followed.radius or 0, seen.radius or 0)
        return math.dist(followed.point, seen.point) <= allowed

    def _visible(self, track: _Track, picture: Picture, informative: bool) -> bool:
        if not (track.shown and (informative or track.despite_the_judge)):
            return False
        if track.sighting.point is None:
            return True
        steps = self._settings.edge * max(picture.mask.shape) * np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])
        return all(picture.contains((x, y)) for x, y in np.add(track.sighting.point, steps))


def _fused(followed: Sighting, seen: Sighting) -> Sighting:
    """Each point counts by how exact it is. Two looks err alike, so the radius never falls below the smaller one."""
    surer = seen if seen.confidence >= followed.confidence else followed
    if followed.point is None or seen.point is None:
        return surer
    if seen.basis == "look" and followed.basis != "look":
        # A look finds the middle of whatever stands out, which flow from an aligned point knows better.
        return replace(followed, confidence=surer.confidence)
    if followed.basis == "look" and seen.basis != "look":
        return replace(seen, confidence=surer.confidence)
    old, new = (followed.radius, seen.radius) if followed.radius and seen.radius else (1, 1)
    x, y = np.add(followed.point, old**2 / (old**2 + new**2) * np.subtract(seen.point, followed.point))
    return replace(surer, point=(x, y), radius=seen.radius and followed.radius and min(old, new))
