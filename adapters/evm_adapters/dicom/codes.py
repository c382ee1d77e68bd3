"""The coded concepts that our objects use."""

from evm_platform.examination.identity import Code
from evm_platform.stages.basis import Basis

PRIVATE_SCHEME = "99EVM"


def standard(value: str, meaning: str, scheme: str = "DCM") -> Code:
    return Code(value=value, scheme=scheme, meaning=meaning)


def private(value: str, meaning: str) -> Code:
    """A concept that has no standard code. The value has at most 16 characters."""
    return Code(value=value, scheme=PRIVATE_SCHEME, meaning=meaning)


MEASUREMENT_REPORT = standard("126000", "Imaging Measurement Report")
OF_INTEREST = standard("113000", "Of Interest")
KEY_OBJECT_DESCRIPTION = standard("113012", "Key Object Description")
LANGUAGE = standard("121049", "Language of Content Item and Descendants")
ENGLISH = standard("en", "English", "RFC5646")
OBSERVER_TYPE = standard("121005", "Observer Type")
DEVICE = standard("121007", "Device")
DEVICE_UID = standard("121012", "Device Observer UID")
DEVICE_NAME = standard("121013", "Device Observer Name")
PROCEDURE_REPORTED = standard("121058", "Procedure reported")
IMAGING_PROCEDURE = standard("363679005", "Imaging procedure", "SCT")
ENDOSCOPY = standard("423827005", "Endoscopy", "SCT")
BODY_STRUCTURE = standard("123037004", "Body structure", "SCT")

MEASUREMENTS = standard("126010", "Imaging Measurements")
EVALUATIONS = standard("C0034375", "Qualitative Evaluations", "UMLS")
GROUP = standard("125007", "Measurement Group")
TRACKING_NAME = standard("112039", "Tracking Identifier")
TRACKING_UID = standard("112040", "Tracking Unique Identifier")
FINDING = standard("121071", "Finding")
FINDING_SITE = standard("363698007", "Finding Site", "SCT")
TIME_POINT = standard("C2348792", "Time Point", "UMLS")
CERTAINTY = standard("111012", "Certainty of Finding")
IMAGE_REGION = standard("111030", "Image Region")
SOURCE = standard("260753009", "Source", "SCT")
ALGORITHM_NAME = standard("111001", "Algorithm Name")
ALGORITHM_PARAMETERS = standard("111002", "Algorithm Parameters")
ALGORITHM_VERSION = standard("111003", "Algorithm Version")
PERCENT = standard("%", "Percent", "UCUM")
PIXELS = standard("{pixels}", "pixels", "UCUM")
NO_UNITS = standard("1", "no units", "UCUM")

BIOPSY_SITE = private("SITE", "Optical biopsy site")
STATUS = private("STATUS", "Site status")
MARKED = private("MARKED", "Marked")
SEEN = private("SEEN", "Seen")
UNCONFIRMED = private("UNCONFIRMED", "Found, but not confirmed")
ACCEPTED = private("ACCEPTED", "Seen and accepted by a reviewer")
NOT_SEEN = private("NOT-SEEN", "Not seen")
NOT_SOUGHT = private("NOT-SOUGHT", "Not looked for")
SOURCE_DAMAGE = private("DAMAGE", "Damage to the source")
SCENE_CERTAINTY = private("SCENE-CERTAINTY", "Certainty of the scene")
BASIS = private("BASIS", "Basis of the marker")
BASES = {
    Basis.PATTERN: private("PATTERN", "Confirmed by the fine pattern"),
    Basis.LOOK: private("LOOK", "By look only, not confirmed"),
    Basis.SURROUNDINGS: private("SURROUNDINGS", "By surroundings only, not confirmed"),
}
CHOSEN = private("REVIEWER", "Chosen by a reviewer, not recognised by the software")
RADIUS = private("RADIUS", "Radius that holds the site nine times in ten")
WHY_NOT_SEEN = private("WHY-NOT-SEEN", "Why it was not seen")
LIKELIEST = private("LIKELIEST", "Likeliest frame, too weak for a marker")
VISIT_FRAMES = private("VISIT-FRAMES", "Frames of the visit")
SEGMENT_FRAMES = private("SEGMENT-FRAMES", "Frames of the matched segment")
