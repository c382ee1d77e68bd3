"""Unrolls the wall of the lumen into one chart, and finds the scope's depth and turn on it."""

import math
from collections.abc import Sequence

import numpy as np

from evm_platform.sdk import (
    Cue,
    Field,
    Guidance,
    Guide,
    Guiding,
    Kernel,
    Picture,
    Route,
    Sighting,
    State,
    View,
    named,
    stack,
)
from evm_plugins._alignment.detail import to_detail
from evm_plugins._evidence import SURE
from evm_plugins._route.chart import Chart
from evm_plugins._route.confirming import evidence
from evm_plugins._route.joining import lay_out
from evm_plugins._route.links import Link, find_links
from evm_plugins._route.pose import Pose
from evm_plugins._route.position import Follower, Forecast, Position, Reading
from evm_plugins._route.targets import Target, arrow, find_targets, move_towards
from evm_plugins._route.tuning import Cueing, Following, Joining, Unrolling
from evm_plugins._route.wall import unroll


class Lumen(Guide):
    likeness: Kernel = named("patch-covariance", "Proposes the key frames of other passes that may show one place.")
    wall: Unrolling = Field(default=Unrolling(), description="From a picture to the wall, laid flat.")
    joining: Joining = Field(default=Joining(), description="From the key frames to one route.")
    following: Following = Field(default=Following(), description="Keeping the position.")
    cues: Cueing = Field(default=Cueing(), description="From the position to the cues.")

    def fit(self, places: Sequence[Picture]) -> State:
        """Empty if there is no order to follow."""
        found = [
            (index, place.moment, wall, place.describe(self.likeness))
            for index, place in enumerate(places)
            if not place.moment.still and (wall := unroll(place, self.wall))
        ]
        if not found:
            return {}
        indices, moments, walls, descriptions = zip(*found, strict=True)

        def confirmed(link: Link) -> bool:
            first, second = ((places[indices[end]], walls[end].pose) for end in (link.first, link.second))
            return evidence(*first, *second, link.deeper, link.turn) >= self.joining.evidence

        likeness = self.likeness.compare(stack(descriptions), stack(descriptions))
        links = find_links(walls, likeness if self.likeness.larger_is_closer else -likeness, self.joining)
        layout = lay_out(links, np.array([moment.time for moment in moments]), confirmed, self.joining)
        if layout.depths.max() < self.joining.shortest:
            return {}
        return Chart.of(layout, moments, walls, self.wall).as_state()

    def route(self, state: State, views: Sequence[View], places: Sequence[Picture]) -> Route | None:
        if not state:
            return None
        chart = Chart(**state)
        targets = find_targets(chart, views, self.wall, self.cues)
        stands = {site: target.depth - self.cues.best_seen for site, target in targets.items()}
        return Route(
            places={int(frame): chart.share(depth) for frame, depth in zip(chart.frames, chart.depths, strict=True)},
            sites={site: chart.share(depth) for site, depth in stands.items()},
            approaches={site: self._approach(chart, depth) for site, depth in stands.items()},
        )

    def start(self, state: State, route: Route, views: Sequence[View], places: Sequence[Picture]) -> Guiding:
        chart = Chart(**state)
        targets = find_targets(chart, views, self.wall, self.cues)
        return _Leading(self, chart, {site: targets[site] for site in route.sites if site in targets}, places)

    def _approach(self, chart: Chart, depth: float) -> tuple[int, ...]:
        wanted = depth - np.linspace(0, self.cues.approach, self.cues.approach_frames)
        rows = set(np.abs(chart.depths - wanted[:, None]).argmin(axis=1).tolist())
        return tuple(int(chart.frames[row]) for row in sorted(rows, key=lambda row: chart.depths[row]))


class _Leading:
    def __init__(self, settings: Lumen, chart: Chart, targets: dict[str, Target], places: Sequence[Picture]) -> None:
        self._settings, self._chart, self._targets, self._places = settings, chart, targets, places
        self._indices = {place.moment.number: index for index, place in enumerate(places)}
        self._follower = Follower(chart.pattern, self._evidence, settings.following)
        self._read_at = -math.inf

    def __call__(self, picture: Picture, informative: bool, looked: bool, markers: Sequence[Sighting]) -> Guidance:
        time = picture.moment.time
        markers = [each for each in markers if each.site in self._targets and each.confidence >= SURE]
        if not picture.moment.follows:
            self._follower.forget()
        if informative and time - self._read_at >= self._settings.following.interval - 1e-3:
            self._read_at = time
            if wall := unroll(picture, self._settings.wall):
                self._follower.read(picture, wall, self._by_marker(picture, wall.pose, markers))
        if (position := self._follower.position(time)) is None or self._contradicted(position, markers):
            self._follower.forget()
            return Guidance("lost")
        cues = (self._cue(site, target, position, picture) for site, target in self._targets.items())
        return Guidance("on route", self._chart.share(position.depth(time)), tuple(filter(None, cues)))

    def _by_marker(self, picture: Picture, pose: Pose, markers: Sequence[Sighting]) -> Forecast | None:
        """Only a near one will do: far down the lumen, a few pixels are a long way."""
        exactness = self._settings.following.exactness
        for marker in markers:
            target = self._targets[marker.site]
            if marker.point and target.angle is not None:
                angle, ahead = pose.to_wall(to_detail(picture, marker.point))
                if ahead < self._settings.cues.near:
                    return Forecast(target.depth - float(ahead), target.angle - float(angle), exactness, exactness)
        return None

    def _contradicted(self, position: Position, markers: Sequence[Sighting]) -> bool:
        hindmost = position.reading.depth - self._settings.cues.behind
        return any(self._targets[marker.site].depth < hindmost for marker in markers)

    def _cue(self, site: str, target: Target, position: Position, picture: Picture) -> Cue | None:
        time, reading, tuning = picture.moment.time, position.reading, self._settings.cues
        ahead = target.depth - position.depth(time)
        if (move := move_towards(ahead, position.doubt(time), tuning)) is None:
            return None
        sure = reading.time == self._read_at and reading.score >= self._settings.following.sure_score
        if sure and target.angle is not None and -tuning.beside < ahead < tuning.near:
            return Cue(site, move, arrow(picture, reading.pose, target.angle - reading.turn, ahead, tuning))
        return Cue(site, move)

    def _evidence(self, picture: Picture, reading: Reading) -> float:
        chart = self._chart
        row = int(np.abs(chart.depths - reading.depth).argmin())
        place = self._places[self._indices[chart.frames[row]]], chart.pose(row, self._settings.wall)
        shift = reading.depth - chart.depths[row], reading.turn - chart.turns[row]
        return evidence(*place, picture, reading.pose, *shift)
