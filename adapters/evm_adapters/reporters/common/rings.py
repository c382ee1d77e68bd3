"""The shape of a marker, for pages and for video alike. Lengths are in hundredths of the picture's height."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from evm_platform.examination.picture import Placement
from evm_platform.stages.basis import Basis

CONFIRMED, UNCONFIRMED = (255, 230, 0), (80, 225, 255)
USUAL_RADIUS = 4.5
SMALLEST_RADIUS = 1.6
TICK_GAP, TICK_LENGTH = 1.0, 2.5
FEWEST_PIECES = 6


class Style(NamedTuple):
    colour: tuple[int, int, int]
    pitch: float | None
    """The length from one piece of a broken ring to the next."""
    drawn: float
    """The share of that length that is drawn."""


STYLES = {
    Basis.PATTERN: Style(CONFIRMED, pitch=None, drawn=1.0),
    Basis.LOOK: Style(UNCONFIRMED, pitch=4.0, drawn=0.5),
    Basis.SURROUNDINGS: Style(UNCONFIRMED, pitch=2.6, drawn=0.0),
}


@dataclass(frozen=True)
class Ring:
    """Open in the middle, with its ticks outside, so that it hides nothing of the site."""

    stated: float | None = None
    """The radius within which the site lies, if the method can say."""
    basis: Basis = Basis.PATTERN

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
        return STYLES[self.basis].colour

    @property
    def pieces(self) -> tuple[int, float]:
        """How many it is made of, and the share of each that is drawn: 1 for a solid ring, and 0 for dots."""
        style = STYLES[self.basis]
        if style.pitch is None:
            return 1, style.drawn
        return max(FEWEST_PIECES, round(2 * math.pi * self.radius / style.pitch)), style.drawn
