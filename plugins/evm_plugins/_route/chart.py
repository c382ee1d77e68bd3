"""The whole wall of the earlier examination as one flat pattern, with the key frames that it was made from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evm_platform.sdk import Moment, State
from evm_plugins._route.joining import Layout
from evm_plugins._route.pose import Pose
from evm_plugins._route.tuning import Unrolling
from evm_plugins._route.wall import COLUMNS, ROWS, STEP, Wall, evened

SHARPNESS = np.linspace(1, 0.1, ROWS, dtype=np.float32)[:, None] ** 2
"""The weight of each row of a wall: far ones are blurred, and their depth is less sure."""


@dataclass(frozen=True)
class Chart:
    pattern: np.ndarray
    """Its first row is that of a wall seen from depth 0."""
    frames: np.ndarray
    """The key frames' numbers, in order. Each of the other arrays has a row for each."""
    times: np.ndarray
    depths: np.ndarray
    turns: np.ndarray
    lumens: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, layout: Layout, moments: Sequence[Moment], walls: Sequence[Wall], tuning: Unrolling) -> "Chart":
        moments, walls = [moments[index] for index in layout.members], [walls[index] for index in layout.members]
        return cls(
            pattern=_stitched(layout, walls, tuning),
            frames=np.array([moment.number for moment in moments]),
            times=np.array([moment.time for moment in moments]),
            depths=layout.depths,
            turns=layout.turns,
            lumens=np.array([wall.pose.lumen for wall in walls]),
            offsets=np.array([wall.pose.offset for wall in walls]),
        )

    def as_state(self) -> State:
        return dict(vars(self))

    def share(self, depth: float) -> float:
        """A depth as a position from 0 to 1."""
        return min(max(float(depth / self.depths.max()), 0), 1)

    def pose(self, row: int, tuning: Unrolling) -> Pose:
        return Pose(self.lumens[row], self.offsets[row], tuning.field_of_view)


def _stitched(layout: Layout, walls: Sequence[Wall], tuning: Unrolling) -> np.ndarray:
    starts, columns = np.round(np.array([layout.depths, layout.turns]) / STEP).astype(int)
    sums, weights = np.zeros((2, starts.max() + ROWS, COLUMNS), np.float32)
    for wall, start, column in zip(walls, starts, columns, strict=True):
        pattern = np.roll(wall.pattern, column, axis=1)
        sums[start : start + ROWS] += SHARPNESS * pattern
        weights[start : start + ROWS] += SHARPNESS * (pattern != 0)
    return evened(sums / (weights + 1e-6), (weights > 0).astype(np.float32), tuning.faintest)
