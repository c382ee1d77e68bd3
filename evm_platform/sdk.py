"""Everything that a plugin may import from the host, beside the registration helpers in `evm_platform`."""

from pydantic import Field

from evm_platform.errors import EvmError
from evm_platform.examination import Clip, DicomObject
from evm_platform.frames import ArrayPixels, Moment, Pixels, resize
from evm_platform.identity import Code, Identity, Patient, Study
from evm_platform.picture import Picture, Point
from evm_platform.protocols import (
    Classifier,
    Clusterer,
    Detector,
    Judge,
    Kernel,
    Learner,
    Locator,
    Look,
    Matcher,
    Reporter,
    Source,
    Tracker,
    Tracking,
)
from evm_platform.regions import Matches, Regions
from evm_platform.results import Run
from evm_platform.sightings import Candidate, Sighting, View
from evm_platform.space import Descriptions, Space, State, euclidean, stack

__all__ = [
    "ArrayPixels", "Candidate", "Classifier", "Clip", "Clusterer", "Code", "Descriptions", "Detector", "DicomObject",
    "EvmError", "Field", "Identity", "Judge", "Kernel", "Learner", "Locator", "Look", "Matcher", "Matches", "Moment",
    "Patient", "Picture", "Pixels", "Point", "Regions", "Reporter", "Run", "Sighting", "Source", "Space", "State",
    "Study", "Tracker", "Tracking", "View", "euclidean", "resize", "stack",
]  # fmt: skip
