"""What passes between the classifier, the locator and the tracker."""

import math
import operator
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from evm_platform.examination.picture import Picture, Point
from evm_platform.registry.plugin import Plugin
from evm_platform.stages.basis import Basis


@dataclass(frozen=True)
class Candidate:
    """A reference that a new frame may show."""

    index: int
    score: float
    """From 0 to 1; larger is likelier."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "index", operator.index(self.index))
        object.__setattr__(self, "score", float(self.score))


@dataclass(frozen=True)
class View:
    """A key frame of the baseline, perhaps turned, with the sites known to be in it."""

    picture: Picture
    sites: Mapping[str, Point | None]
    """Each site's point in the picture, or None for a site that is the whole scene."""
    turn: float = 0
    """The degrees by which the picture has been turned."""
    marked: Collection[str] = ()
    """The sites that a person marked in this very frame. The others were found in it."""


@dataclass(frozen=True)
class Sighting:
    """A site recognised in one frame. Plugins give points in the picture; results hold them in the full frame."""

    site: str
    point: Point | None
    confidence: float
    view: View | None = None
    """The view that a locator found it from."""
    zoom: float = 1
    """The size of the tissue at the site, as a multiple of that in the view, in its most shrunken direction."""
    radius: float | None = None
    """Pixels from the point within which the site lies nine times in ten, if the plugin can say."""
    basis: Basis = Basis.LOOK
    """A member or its value. A plugin that has matched the fine pattern at the site must say so."""
    hunch: bool = False
    """Too weak to show. It serves a tracker that weighs hunches, and the likeliest frames of a site not seen."""
    view_frame: int | None = None
    """In results, the number of the view's frame, in place of the view."""

    def __post_init__(self) -> None:
        # NumPy values become plain ones. Anything else raises here, inside the plugin, so that the error names it.
        if self.point is not None:
            x, y = self.point
            object.__setattr__(self, "point", (float(x), float(y)))
        object.__setattr__(self, "confidence", float(self.confidence))
        if self.radius is not None:
            object.__setattr__(self, "radius", float(self.radius))
            if not 0 < self.radius < math.inf:
                raise ValueError("a sighting's radius is finite and above 0")
        if self.basis not in list(Basis):
            raise ValueError(f"a sighting's basis is one of {', '.join(Basis)}")
        object.__setattr__(self, "basis", Basis(self.basis))

    @property
    def unverified(self) -> bool:
        """A scene that only looks like the site's. Tables and studies count it, but it makes no visit in a report."""
        return self.point is None and self.basis is Basis.LOOK


def checked(sightings: list[Sighting], sites: Collection[str], picture: Picture, author: Plugin) -> list[Sighting]:
    """A locator's or tracker's answer, without the points that lie outside the field."""
    if not isinstance(sightings, list) or not all(isinstance(each, Sighting) for each in sightings):
        raise author.fault("must return a list of Sighting objects.")
    names = [each.site for each in sightings]
    if len(set(names)) < len(names) or not set(names) <= set(sites):
        raise author.fault(f"gave a site twice, or one that it was not shown, in frame {picture.moment.number}.")
    for each in sightings:
        if not 0 <= each.confidence <= 1 or (each.point is not None and not all(map(math.isfinite, each.point))):
            raise author.fault(f"gave {each}. A confidence runs from 0 to 1, and a point is finite.")
    return [each for each in sightings if each.point is None or picture.contains(each.point)]
