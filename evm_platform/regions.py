"""What detectors find and matchers pair."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Regions:
    """Elliptical regions of one picture, in its pixels."""

    points: np.ndarray
    """n x 2: the x and y of each centre."""
    shapes: np.ndarray
    """n x 2 x 2: each maps the unit disc onto its region, before any turn."""
    angles: np.ndarray
    """n: the orientation at which each was described, in radians."""
    descriptors: np.ndarray
    """n x d, float32."""
    size: tuple[int, int]
    """The picture's width and height."""
    describe_at: Callable[[np.ndarray, np.ndarray], np.ndarray]
    """Descriptors of the regions with these indices, computed again at these angles."""

    def __len__(self) -> int:
        return len(self.points)


@dataclass(frozen=True)
class Matches:
    pairs: np.ndarray
    """m x 2: an index into the first regions, and one into the second."""
    scores: np.ndarray
    """m: larger is surer."""

    def __len__(self) -> int:
        return len(self.pairs)
