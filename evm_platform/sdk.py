"""Everything that a plugin may import from the host, beside the registration helpers in `evm_platform`."""

from pydantic import Field

from evm_platform.atlas.protocols import (
    Features,
    FittedKernel,
    Micrograph,
    Mosaic,
    Mosaicker,
    QueryReporter,
    WordKernel,
    WordMap,
    microns_per_pixel,
)
from evm_platform.atlas.results import Query
from evm_platform.errors import EvmError
from evm_platform.examination import Clip, DicomObject
from evm_platform.frames import ArrayPixels, Moment, Pixels, resize
from evm_platform.identity import Code, Identity, Patient, Study
from evm_platform.models import ModelFile
from evm_platform.picture import Picture, Point
from evm_platform.plugin import named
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
    "ArrayPixels",
    "Candidate",
    "Classifier",
    "Clip",
    "Clusterer",
    "Code",
    "Descriptions",
    "Detector",
    "DicomObject",
    "EvmError",
    "Features",
    "Field",
    "FittedKernel",
    "Identity",
    "Judge",
    "Kernel",
    "Learner",
    "Locator",
    "Look",
    "Matcher",
    "Matches",
    "Micrograph",
    "ModelFile",
    "Moment",
    "Mosaic",
    "Mosaicker",
    "Patient",
    "Picture",
    "Pixels",
    "Point",
    "Query",
    "QueryReporter",
    "Regions",
    "Reporter",
    "Run",
    "Sighting",
    "Source",
    "Space",
    "State",
    "Study",
    "Tracker",
    "Tracking",
    "View",
    "WordKernel",
    "WordMap",
    "euclidean",
    "microns_per_pixel",
    "named",
    "resize",
    "stack",
]
