"""Lays an examination out from left to right. Positions run from 0 to 100."""

from collections.abc import Sequence

import numpy as np

from evm_adapters.reporters.common.wording import clock
from evm_platform.examination.frames import Moment

COLUMNS = 800
"""Bars are built from this many columns, so a long examination makes no larger a page."""
MOST_TICKS = 8
TICK_STEPS = (1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 3600, 7200, 36000, 360000)


class Timeline:
    """The axis is time, or the frame's number if there are stills, which have no time."""

    def __init__(self, moments: Sequence[Moment]) -> None:
        self.timed = len(moments) > 1 and not any(moment.still for moment in moments)
        self._numbers = np.array([moment.number for moment in moments])
        starts = np.array([moment.time for moment in moments]) if self.timed else self._numbers - 1.0
        duration = max(float(np.median(np.diff(starts))), 1e-3) if self.timed else 1.0
        self._length = float(starts.max(initial=0)) + duration
        self._starts = np.floor(COLUMNS * starts / self._length).astype(int)
        self._ends = np.ceil(COLUMNS * (starts + duration) / self._length).astype(int)

    def bars(self, chosen: Sequence[bool] | np.ndarray) -> list[tuple[float, float]]:
        """The left end and the width of each stretch of the chosen moments."""
        depth = np.zeros(COLUMNS + 2, int)
        np.add.at(depth, self._starts[np.asarray(chosen, bool)], 1)
        np.add.at(depth, self._ends[np.asarray(chosen, bool)], -1)
        edges = 100 * np.flatnonzero(np.diff(depth.cumsum() > 0, prepend=False)) / COLUMNS
        return [(left, right - left) for left, right in edges.reshape(-1, 2).tolist()]

    def spanning(self, ranges: Sequence[tuple[int, int]]) -> list[tuple[float, float]]:
        """The bars of some ranges of frames, each given by its first and its last."""
        chosen = np.zeros(len(self._numbers), bool)
        for first, last in ranges:
            chosen[np.searchsorted(self._numbers, first) : np.searchsorted(self._numbers, last, "right")] = True
        return self.bars(chosen)

    @property
    def lefts(self) -> list[float]:
        """Where each moment begins."""
        return (100 * self._starts / COLUMNS).tolist()

    @property
    def ticks(self) -> list[tuple[float, str]]:
        step = next((step for step in TICK_STEPS if self._length / step <= MOST_TICKS), self._length)
        values = np.arange(0, self._length, step).tolist()
        if self.timed:
            return [(100 * value / self._length, clock(value).removesuffix(".0")) for value in values]
        return [(100 * (value + 0.5) / self._length, f"{value + 1:.0f}") for value in values]
