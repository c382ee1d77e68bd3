"""What detectors find and matchers pair."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from evm_platform.stages.protocols import Matcher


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

    def __post_init__(self) -> None:
        # Raising here, inside the detector, lets the error name it and not whoever uses the regions.
        count, arrays = len(self.points), (self.points, self.shapes, self.angles, self.descriptors)
        shapes = [(count, 2), (count, 2, 2), (count,), (count, np.shape(self.descriptors)[-1])]
        if [getattr(array, "shape", None) for array in arrays] != shapes:
            raise ValueError("Regions need arrays of n x 2 points, n x 2 x 2 shapes, n angles and n x d descriptors")
        if not all(np.isfinite(array).all() for array in arrays):
            raise ValueError("Regions need finite values")

    def __len__(self) -> int:
        return len(self.points)

    def matched(self, other: "Regions", matcher: "Matcher") -> "Matches":
        """The matcher's pairs between these regions and the others. An answer that is nonsense is blamed on it."""
        matches = matcher.match(self, other)
        if not isinstance(matches, Matches) or (matches.pairs >= (len(self), len(other))).any():
            raise matcher.fault("must return a Matches object, in which each pair is an index into each side.")
        return matches


@dataclass(frozen=True)
class Matches:
    pairs: np.ndarray
    """m x 2: an index into the first regions, and one into the second."""
    scores: np.ndarray
    """m: larger is surer."""

    def __post_init__(self) -> None:
        if self.pairs.shape != (len(self.scores), 2) or self.pairs.dtype.kind not in "iu" or (self.pairs < 0).any():
            raise ValueError("Matches need m x 2 whole numbers from 0 as pairs, and m scores")
        if np.isnan(self.scores).any():
            raise ValueError("Matches need scores that are numbers")

    def __len__(self) -> int:
        return len(self.pairs)
