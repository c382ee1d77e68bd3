"""Our DICOM services, and the kinds of object that we receive. The conformance statement lists them."""

from pydicom import uid

from evm_adapters.dicom.kinds import DOCUMENT_CLASSES, STILL_CLASSES, VIDEO_CLASSES

ECHO = uid.UID("1.2.840.10008.1.1")
FIND, MOVE, GET = (uid.UID(f"1.2.840.10008.5.1.4.1.2.2.{number}") for number in (1, 2, 3))
"""Of the study root model."""
WORKLIST = uid.UID("1.2.840.10008.5.1.4.31")
COMMITMENT = uid.UID("1.2.840.10008.1.20.1")
SERVICES = ECHO, FIND, MOVE, GET, WORKLIST, COMMITMENT

PLAIN_SYNTAXES = (uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian)
STILL_SYNTAXES = (
    uid.JPEGBaseline8Bit,
    uid.JPEGLosslessSV1,
    uid.JPEGLSLossless,
    uid.JPEG2000Lossless,
    uid.JPEG2000,
    uid.RLELossless,
)
VIDEO_SYNTAXES = (
    uid.MPEG2MPML,
    uid.MPEG2MPMLF,
    uid.MPEG2MPHL,
    uid.MPEG2MPHLF,
    uid.MPEG4HP41,
    uid.MPEG4HP41F,
    uid.MPEG4HP41BD,
    uid.MPEG4HP41BDF,
    uid.MPEG4HP422D,
    uid.MPEG4HP422DF,
    uid.HEVCMP51,
    uid.HEVCM10P51,
)

STORAGE: dict[uid.UID, tuple[uid.UID, ...]] = {
    **dict.fromkeys(VIDEO_CLASSES, VIDEO_SYNTAXES + STILL_SYNTAXES + PLAIN_SYNTAXES),
    **dict.fromkeys(STILL_CLASSES, STILL_SYNTAXES + PLAIN_SYNTAXES),
    **dict.fromkeys(DOCUMENT_CLASSES, PLAIN_SYNTAXES),
}
