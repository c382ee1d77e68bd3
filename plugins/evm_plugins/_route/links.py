"""How much deeper each key frame was taken than those that follow it, and than those that look like it."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from evm_plugins._route.shifts import Sheet
from evm_plugins._route.tuning import Joining
from evm_plugins._route.wall import ROWS, STEP, Wall

LAGS = np.arange(-(3 * ROWS // 4), 3 * ROWS // 4 + 1)
"""Rows by which two walls can be shifted and still share enough."""
SHEETS_IN_MEMORY = 256


class Link(NamedTuple):
    first: int
    second: int
    deeper: float
    turn: float
    """Added to an angle of the second's wall, it gives that of the first's."""
    score: float


def find_links(walls: Sequence[Wall], likeness: np.ndarray, tuning: Joining) -> list[Link]:
    """`likeness` is walls x walls; larger is closer."""
    sheet = lru_cache(SHEETS_IN_MEMORY)(lambda index: Sheet(walls[index].pattern))
    links = []
    for first, second in sorted(set(_pairs(likeness, tuning))):
        scores = sheet(first).scores(sheet(second), LAGS)
        row, column = np.unravel_index(scores.argmax(), scores.shape)
        links.append(Link(first, second, STEP * int(LAGS[row]), STEP * int(column), float(scores[row, column])))
    return [link for link in links if link.score >= tuning.least_score]


def _pairs(likeness: np.ndarray, tuning: Joining) -> Iterator[tuple[int, int]]:
    """Each lookalike is from another time than the rest, or all would come from one pause of the scope."""
    count, reach = len(likeness), tuning.followers
    for index in range(count):
        yield from ((index, later) for later in range(index + 1, min(index + 1 + reach, count)))
        left, taken = likeness[index].astype(float), index
        for _ in range(tuning.lookalikes):
            left[max(taken - reach, 0) : taken + reach + 1] = -np.inf
            taken = int(left.argmax())
            if np.isfinite(left[taken]):
                yield min(index, taken), max(index, taken)
