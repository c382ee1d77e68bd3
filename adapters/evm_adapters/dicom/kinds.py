"""Which DICOM objects are an endoscopy's. A study may also hold ultrasound, presentation states and much else."""

from pydicom import Dataset, uid

VIDEO_CLASSES = (
    uid.VideoEndoscopicImageStorage,
    uid.VideoPhotographicImageStorage,
    uid.MultiFrameTrueColorSecondaryCaptureImageStorage,
)
STILL_CLASSES = (uid.VLEndoscopicImageStorage, uid.VLPhotographicImageStorage, uid.SecondaryCaptureImageStorage)
ENDOSCOPIC_CLASSES = (uid.VideoEndoscopicImageStorage, uid.VLEndoscopicImageStorage)
DOCUMENT_CLASSES = (
    uid.ComprehensiveSRStorage,
    uid.Comprehensive3DSRStorage,
    uid.EnhancedSRStorage,
    uid.BasicTextSRStorage,
    uid.KeyObjectSelectionDocumentStorage,
    uid.EncapsulatedPDFStorage,
)
OTHER_MODALITIES = frozenset(
    {"US", "IVUS", "CT", "MR", "NM", "PT", "CR", "DX", "RF", "XA", "MG", "SM", "ECG", "HD", "AU", "PR", "SEG", "DOC"}
)
"""Devices name endoscopy in many ways, so it is these that tell a secondary capture of something else."""


def is_endoscopy(header: Dataset) -> bool:
    """Whether an object shows the endoscope's pictures. A query's answer that lacks the class goes by its modality."""
    sop_class = header.get("SOPClassUID")
    if sop_class in ENDOSCOPIC_CLASSES:
        return True
    may_be_picture = not sop_class or sop_class in VIDEO_CLASSES + STILL_CLASSES
    return may_be_picture and str(header.get("Modality")) not in OTHER_MODALITIES


def concerns_us(header: Dataset) -> bool:
    """The endoscopy's pictures, and documents, which may hold marks."""
    return is_endoscopy(header) or header.get("SOPClassUID") in DOCUMENT_CLASSES


def kind_of(header: Dataset) -> str:
    """Such as "Ultrasound Image, modality US"."""
    name = uid.UID(str(header.get("SOPClassUID") or "")).name.removesuffix(" Storage") or "object"
    text = f"{name}, modality {header.get('Modality') or 'unknown'}"
    return "".join(filter(str.isprintable, text))[:120]
