"""The shape of a marker, for pages and for video alike. Lengths are in hundredths of the picture's height."""

import math
from dataclasses import dataclass

from evm_platform.examination.picture import Placement
from evm_platform.stages.sightings import Basis

CONFIRMED, UNCONFIRMED = (255, 230, 0), (80, 225, 255)
USUAL_RADIUS = 4.5
SMALLEST_RADIUS = 1.6
TICK_GAP, TICK_LENGTH = 1.0, 2.5
FEWEST_PIECES = 6
PIECES: dict[Basis, tuple[float, float]] = {"look": (4.0, 0.5), "surroundings": (2.6, 0.0)}
"""For a broken ring: the length from one piece to the next, and the share of it that is drawn."""


@dataclass(frozen=True)
class Ring:
    """Open in the middle, with its ticks outside, so that it hides nothing of the site."""

    stated: float | None = None
    """The radius within which the site lies, if the method can say."""
    basis: Basis = "pattern"

    @classmethod
    def placed(cls, radius: float | None, basis: Basis, placement: Placement, height: int) -> "Ring":
        """For a radius in pixels of the full frame, in a picture of that height which lies so in the frame."""
        return cls(radius and 100 * radius / max(placement.scale_x, placement.scale_y) / height, basis)

    @property
    def radius(self) -> float:
        return max(self.stated or USUAL_RADIUS, SMALLEST_RADIUS)

    @property
    def ticks(self) -> tuple[float, float]:
        """How far from the middle they begin and end."""
        return self.radius + TICK_GAP, self.radius + TICK_GAP + TICK_LENGTH

    @property
    def colour(self) -> tuple[int, int, int]:
        return UNCONFIRMED if self.basis in PIECES else CONFIRMED

    @property
    def pieces(self) -> tuple[int, float]:
        """How many it is made of, and the share of each that is drawn: 1 for a solid ring, and 0 for dots."""
        if self.basis not in PIECES:
            return 1, 1.0
        pitch, drawn = PIECES[self.basis]
        return max(FEWEST_PIECES, round(2 * math.pi * self.radius / pitch)), drawn
