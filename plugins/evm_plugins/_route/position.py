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

    def turn_doubt(self, time: float) -> float:
        return self.tuning.exactness + self.tuning.turning * (time - self.reading.time)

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

    def position(self, time: float) -> Position | None:
        if self._position and not self._position.holds(time):
            self._position = None
        return self._position

    def forget(self) -> None:
        self._position = None

    def read(self, picture: Picture, wall: Wall) -> None:
        time, tuning = picture.moment.time, self._tuning
        scores = self._chart.scores(Sheet(wall.pattern), self._lags)

        def best(handicaps: np.ndarray | float) -> Reading:
            row, column = np.unravel_index((scores - handicaps).argmax(), scores.shape)
            return Reading(
                time, wall.pose, STEP * float(self._lags[row]), STEP * int(column), float(scores[row, column])
            )

        anywhere = best(0)
        if position := self.position(time):
            nearby = best(self._surprise(position, time))
            if anywhere.score - nearby.score < tuning.rivalry:
                self._carry_on(position, picture, nearby)
                return
        if self._worth_trying(anywhere) and self._confirmed(picture, anywhere, tuning.finding):
            self._position = Position(anywhere, time, tuning)

    def _carry_on(self, position: Position, picture: Picture, reading: Reading) -> None:
        tuning = self._tuning
        if reading.score < tuning.least_score:
            return
        sure = reading.score >= tuning.sure_score
        believed = sure or abs(reading.depth - position.depth(reading.time)) <= tuning.leap
        due = not believed or reading.time - position.confirmed_at >= tuning.reconfirm
        if due and self._worth_trying(reading):
            if self._confirmed(picture, reading, tuning.keeping):
                position.confirmed_at, position.refusals, believed = reading.time, 0, True
            elif not sure:
                position.refusals += 1
        if believed:
            position.update(reading)

    def _surprise(self, position: Position, time: float) -> np.ndarray:
        deeper = (STEP * self._lags - position.depth(time)) / position.doubt(time)
        turned = wrapped(TURNS - position.reading.turn) / position.turn_doubt(time)
        return (deeper[:, None] ** 2 + turned**2) / 2

    def _worth_trying(self, reading: Reading) -> bool:
        """A confirmation is costly, so a weak reading gets one only a while after a refusal."""
        rested = reading.time - self._refused_at >= self._tuning.retry
        return reading.score >= (self._tuning.least_score if rested else self._tuning.strong_score)

    def _confirmed(self, picture: Picture, reading: Reading, needed: float) -> bool:
        if not (confirmed := self._evidence(picture, reading) >= needed):
            self._refused_at = reading.time
        return confirmed
