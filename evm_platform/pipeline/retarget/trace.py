"""What lay between a picture and its markers, from which a study says which stage lost one."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from evm_platform.stages.sightings import Sighting


class Trace(NamedTuple):
    """One look at a picture."""

    shortlisted: Collection[str]
    """The sites in the views that the locator was shown."""
    located: Sequence[Sighting]
    """Its answer, in the picture's pixels, before the tracker."""
