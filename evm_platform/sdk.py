"""Everything that a plugin may import from the host, beside the registration helpers in `evm_platform`."""

from pydantic import Field

from evm_platform.atlas.protocols import (
    FeatureKernel,
    Micrograph,
    Mosaic,
    Mosaicker,
    QueryReporter,
    WordKernel,
    WordMap,
    microns_per_pixel,
)
from evm_platform.atlas.results import Query
from evm_platform.base.arrays import Descriptions, spread, stack
from evm_platform.base.errors import EvmError
from evm_platform.base.runtime import onnx_session, runtime, runtime_cache
from evm_platform.examination.clips import Clip, DicomObject
from evm_platform.examination.frames import ArrayPixels, Moment, Pixels, resize
from evm_platform.examination.identity import Code, Identity, Patient, Study
from evm_platform.examination.picture import Picture, Point
from evm_platform.examination.source import Source
from evm_platform.pipeline.retarget.reporter import Reporter
from evm_platform.pipeline.retarget.results import Run
from evm_platform.registry.models import LocalModel, ModelFile
from evm_platform.registry.plugin import Configurable, named
from evm_platform.stages.basis import Basis
from evm_platform.stages.guidance import Cue, Guidance, Move, Route
from evm_platform.stages.matchers import Detector, Matcher, PictureMatcher
from evm_platform.stages.protocols import (
    Classifier,
    Clusterer,
    Features,
    FittedKernel,
    Guide,
    Guiding,
    Judge,
    Kernel,
    Learner,
    Locating,
    Locator,
    Look,
    Tracker,
    Tracking,
)
from evm_platform.stages.regions import Matches, Pairing, PointPairs, Regions
from evm_platform.stages.sightings import Candidate, Sighting, View
from evm_platform.stages.space import Space, State, euclidean

__all__ = [
    "ArrayPixels",
    "Basis",
    "Candidate",
    "Classifier",
    "Clip",
    "Clusterer",
    "Code",
    "Configurable",
    "Cue",
    "Descriptions",
    "Detector",
    "DicomObject",
    "EvmError",
    "FeatureKernel",
    "Features",
    "Field",
    "FittedKernel",
    "Guidance",
    "Guide",
    "Guiding",
    "Identity",
    "Judge",
    "Kernel",
    "Learner",
    "LocalModel",
    "Locating",
    "Locator",
    "Look",
    "Matcher",
    "Matches",
    "Micrograph",
    "ModelFile",
    "Moment",
    "Mosaic",
    "Mosaicker",
    "Move",
    "Pairing",
    "Patient",
    "Picture",
    "PictureMatcher",
    "Pixels",
    "Point",
    "PointPairs",
    "Query",
    "QueryReporter",
    "Regions",
    "Reporter",
    "Route",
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
    "onnx_session",
    "resize",
    "runtime",
    "runtime_cache",
    "spread",
    "stack",
]
