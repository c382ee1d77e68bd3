"""One site, as it is followed from frame to frame."""

import math
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from evm_platform.sdk import Basis, Picture, Sighting
from evm_plugins._alignment.detail import from_detail, pixels_of, to_detail
from evm_plugins._alignment.warp import Warp

SAME_POINT = 0.05
"""Two points agree within this share of the side, or within their radius."""
LEAST_SUPPORT = 1.5
"""Flow matches round a site, weighted by nearness."""
DRIFT = 5
"""Pixels of the detail image by which a followed point's radius grows in a second."""
RECENTLY = 1.0
"""Seconds for which a match of the fine pattern vouches for a marker."""


class State(Enum):
    TENTATIVE = auto()
    """Detected once, and not shown yet."""
    CONFIRMED = auto()
    """The latest detection found it."""
    COASTING = auto()
    """The latest detection did not, and flow carries it for a while."""
    LOST = auto()


@dataclass
class Track:
    sighting: Sighting
    state: State = State.TENTATIVE
    age: float = 0
    """Seconds since it was detected. Those of spoilt frames count several times."""
    pattern_age: float = math.inf
    """The same, since its fine pattern matched."""
    seen_while_spoilt: bool = False
    """It was detected in the present run of uninformative frames."""

    @property
    def shown(self) -> bool:
        return self.state in (State.CONFIRMED, State.COASTING)

    def marker(self, half_life: float) -> Sighting:
        basis = self.sighting.basis
        if self.pattern_age <= RECENTLY:
            basis = Basis.PATTERN
        elif basis.confirmed:
            basis = Basis.SURROUNDINGS
        confidence = self.sighting.confidence * 0.5 ** (self.age / half_life)
        return replace(self.sighting, confidence=confidence, basis=basis)

    def follow(self, flow: Warp | None, picture: Picture, seconds: float) -> None:
        self.age += seconds
        self.pattern_age += seconds
        if flow is None:
            self.state = State.LOST
        elif self.sighting.point is not None:
            self._carry(to_detail(picture, self.sighting.point), flow, picture, seconds)

    def agrees_with(self, detection: Sighting, picture: Picture) -> bool:
        followed = self.sighting
        if followed.point is None or detection.point is None:
            return followed.point == detection.point
        allowed = max(SAME_POINT * max(picture.mask.shape), followed.radius or 0, detection.radius or 0)
        return math.dist(followed.point, detection.point) <= allowed

    def correct(self, detection: Sighting) -> None:
        """Each point counts by how exact it is. Two detections err alike, so the radius stays the smaller one."""
        followed = self.sighting
        if followed.point is None or detection.point is None:
            return
        if not (followed.radius and detection.radius):
            self.sighting = replace(followed, point=detection.point, radius=detection.radius)
            return
        gain = followed.radius**2 / (followed.radius**2 + detection.radius**2)
        x, y = np.add(followed.point, gain * np.subtract(detection.point, followed.point))
        self.sighting = replace(followed, point=(x, y), radius=min(followed.radius, detection.radius))

    def renew(self, detection: Sighting, confidence: float, informative: bool) -> None:
        point, radius = self.sighting.point, self.sighting.radius
        self.sighting = replace(detection, point=point, radius=radius, confidence=confidence)
        self.age, self.seen_while_spoilt = 0, not informative
        if detection.basis.confirmed:
            self.pattern_age = 0

    def _carry(self, here: np.ndarray, flow: Warp, picture: Picture, seconds: float) -> None:
        there, support = flow.carry(here), (flow.nearness(here[None]) @ flow.weights)[0]
        if support < LEAST_SUPPORT:
            self.state = State.LOST
            return
        # As the scope comes closer, an error grows with the tissue.
        stretch = max(1.0, float(np.linalg.norm(flow.overall[:, :2], 2)))
        drift = pixels_of(picture, DRIFT) * seconds**0.5
        radius = self.sighting.radius and math.hypot(stretch * self.sighting.radius, drift)
        self.sighting = replace(self.sighting, point=from_detail(picture, there), radius=radius)
