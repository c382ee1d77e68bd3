"""Keeps the scope's depth and turn on the chart, from one reading of the wall to the next."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evm_platform.sdk import Picture
from evm_plugins._route.joining import wrapped
from evm_plugins._route.pose import Pose
from evm_plugins._route.shifts import Sheet
from evm_plugins._route.tuning import Following
from evm_plugins._route.wall import COLUMNS, ROWS, STEP, Wall

TURNS = STEP * np.arange(COLUMNS)


class Reading(NamedTuple):
    time: float
    pose: Pose
    depth: float
    turn: float
    score: float


class Forecast(NamedTuple):
    depth: float
    turn: float
    doubt: float
    turn_doubt: float

    def surprise(self, depths: np.ndarray) -> np.ndarray:
        """Depths x turns: what a reading there loses from its score."""
        deeper, turned = (depths - self.depth) / self.doubt, wrapped(TURNS - self.turn) / self.turn_doubt
        return (deeper[:, None] ** 2 + turned**2) / 2

    def allows(self, reading: Reading) -> bool:
        return abs(reading.depth - self.depth) <= 2 * self.doubt


@dataclass
class Position:
    """Holds only for a while after the last reading, and after the last confirmation."""

    reading: Reading
    confirmed_at: float
    tuning: Following
    speed: float = 0
    refusals: int = 0

    def holds(self, time: float) -> bool:
        trusted = time - self.confirmed_at <= self.tuning.trust and self.refusals < self.tuning.refusals
        return trusted and time - self.reading.time <= self.tuning.patience

    def depth(self, time: float) -> float:
        """The scope is taken to go on as it went, and to slow down."""
        coasting = self.tuning.coasting
        return self.reading.depth + self.speed * coasting * (1 - math.exp((self.reading.time - time) / coasting))

    def doubt(self, time: float) -> float:
        return self.tuning.exactness + self.tuning.speed * (time - self.reading.time)

    def forecast(self, time: float) -> Forecast:
        turn_doubt = self.tuning.exactness + self.tuning.turning * (time - self.reading.time)
        return Forecast(self.depth(time), self.reading.turn, self.doubt(time), turn_doubt)

    def update(self, reading: Reading) -> None:
        seconds = reading.time - self.reading.time
        surprise = reading.depth - self.reading.depth - self.speed * seconds
        self.speed += surprise / (seconds + self.tuning.coasting / 2)
        self.reading = reading


class Follower:
    """A position begins only with a confirmation. The coarse pattern of the wall then carries it on."""

    def __init__(self, chart: np.ndarray, evidence: Callable[[Picture, Reading], float], tuning: Following) -> None:
        self._chart, self._evidence, self._tuning = Sheet(chart), evidence, tuning
        self._lags = np.arange(-ROWS // 2, len(chart) - ROWS // 2)
        self._position: Position | None = None
        self._refused_at = -math.inf
        self._last_depth = 0.0

    def position(self, time: float) -> Position | None:
        if self._position and not self._position.holds(time):
            self._position = None
        return self._position

    def forget(self) -> None:
        self._position = None

    def read(self, picture: Picture, wall: Wall, by_marker: Forecast | None) -> None:
        """A sure marker has been confirmed already, so a reading that agrees with it needs nothing more."""
        time, tuning = picture.moment.time, self._tuning
        scores = self._chart.scores(Sheet(wall.pattern), self._lags)

        def best(forecast: Forecast | None) -> Reading:
            likelihood = scores - forecast.surprise(STEP * self._lags) if forecast else scores
            row, column = divmod(int(likelihood.argmax()), COLUMNS)
            return Reading(time, wall.pose, STEP * int(self._lags[row]), STEP * column, float(scores[row, column]))

        anywhere, position = best(None), self.position(time)
        if by_marker and by_marker.allows(marked := best(by_marker)) and marked.score >= tuning.least_score:
            self._settle(marked)
        elif position and anywhere.score - (nearby := best(position.forecast(time))).score < tuning.rivalry:
            self._carry_on(position, picture, nearby)
        else:
            # Plain mucosa scores little. It is tried all the same where the scope was last, or at the way in.
            where_last = best(Forecast(self._last_depth, 0, tuning.wandering, math.inf))
            self._find(picture, anywhere if anywhere.score >= tuning.sure_score else where_last)
        if self._position:
            self._last_depth = self._position.reading.depth

    def _find(self, picture: Picture, reading: Reading) -> None:
        if self._worth_trying(reading) and self._confirmed(picture, reading, self._tuning.finding):
            self._position = Position(reading, reading.time, self._tuning)

    def _settle(self, confirmed: Reading) -> None:
        if self._position:
            self._position.update(confirmed)
            self._position.confirmed_at, self._position.refusals = confirmed.time, 0
        else:
            self._position = Position(confirmed, confirmed.time, self._tuning)

    def _carry_on(self, position: Position, picture: Picture, reading: Reading) -> None:
        tuning = self._tuning
        if reading.score < tuning.least_score:
            return
        sure = reading.score >= tuning.sure_score
        believed = sure or abs(reading.depth - position.depth(reading.time)) <= tuning.leap
        due = not believed or reading.time - position.confirmed_at >= tuning.reconfirm
        if due and self._worth_trying(reading):
            if self._confirmed(picture, reading, tuning.keeping):
                self._settle(reading)
                return
            if not sure:
                position.refusals += 1
        if believed:
            position.update(reading)

    def _worth_trying(self, reading: Reading) -> bool:
        """A confirmation is costly, so a weak reading gets one only a while after a refusal."""
        rested = reading.time - self._refused_at >= self._tuning.retry
        return reading.score >= (self._tuning.least_score if rested else self._tuning.strong_score)

    def _confirmed(self, picture: Picture, reading: Reading, needed: float) -> bool:
        if not (confirmed := self._evidence(picture, reading) >= needed):
            self._refused_at = reading.time
        return confirmed
