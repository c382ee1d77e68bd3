"""The kinds of object that the node receives and the client fetches. The conformance statement lists them."""

from pydicom import uid

VIDEO_CLASSES = (
    uid.VideoEndoscopicImageStorage,
    uid.VideoPhotographicImageStorage,
    uid.MultiFrameTrueColorSecondaryCaptureImageStorage,
)
STILL_CLASSES = (uid.VLEndoscopicImageStorage, uid.VLPhotographicImageStorage, uid.SecondaryCaptureImageStorage)
DOCUMENT_CLASSES = (
    uid.ComprehensiveSRStorage,
    uid.Comprehensive3DSRStorage,
    uid.EnhancedSRStorage,
    uid.BasicTextSRStorage,
    uid.KeyObjectSelectionDocumentStorage,
    uid.EncapsulatedPDFStorage,
)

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
"""Compressed syntaxes come first, so that a sender that offers both does not unpack its pictures."""
