"""What passes between the classifier, the locator and the tracker."""

from collections.abc import Mapping
from dataclasses import dataclass

from evm_platform.picture import Picture, Point


@dataclass(frozen=True)
class Candidate:
    """A reference that a new frame may show."""

    index: int
    score: float
    """From 0 to 1; larger is likelier."""


@dataclass(frozen=True)
class View:
    """A key frame of the baseline, perhaps turned, with the sites known to be in it."""

    picture: Picture
    sites: Mapping[str, Point | None]
    """Each site's point in the picture, or None for a site that is the whole scene."""


@dataclass(frozen=True)
class Sighting:
    """A site recognised in one frame. Plugins give points in the picture; results hold them in the full frame."""

    site: str
    point: Point | None
    confidence: float
