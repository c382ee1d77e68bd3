"""Rejection notes, with which IHE's Imaging Object Change Management takes objects back."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydicom import Dataset, dcmread
from pydicom.uid import KeyObjectSelectionDocumentStorage

from evm_adapters.dicom import codes, content
from evm_adapters.dicom.documents import selection_of
from evm_adapters.dicom.kinds import DOCUMENT_CLASSES
from evm_adapters.dicom.objects import reading
from evm_platform.examination.clips import DicomObject
from evm_platform.examination.identity import Code, Patient, Study

POOR_QUALITY = codes.standard("113001", "Rejected for Quality Reasons")
PATIENT_SAFETY = codes.standard("113037", "Rejected for Patient Safety Reasons")
WRONG_WORKLIST_ENTRY = codes.standard("113038", "Incorrect Modality Worklist Entry")
RETENTION_EXPIRED = codes.standard("113039", "Data Retention Policy Expired")
REASONS = POOR_QUALITY, PATIENT_SAFETY, WRONG_WORKLIST_ENTRY, RETENTION_EXPIRED


@dataclass(frozen=True)
class Rejection:
    reason: Code
    uids: list[str]


def rejection_in(header: Dataset) -> Rejection | None:
    """None unless the object is a key object selection whose title is a reason for rejection."""
    if header.get("SOPClassUID") != KeyObjectSelectionDocumentStorage:
        return None
    titles = {
        (title.get("CodeValue"), title.get("CodingSchemeDesignator"))
        for title in header.get("ConceptNameCodeSequence", [])
    }
    reason = next((each for each in REASONS if (each.value, each.scheme) in titles), None)
    if reason is None:
        return None
    # The content says what is selected. The evidence may list more, such as a presentation state.
    references = [each for item in header.get("ContentSequence", []) for each in item.get("ReferencedSOPSequence", [])]
    return Rejection(reason, list(dict.fromkeys(str(each.ReferencedSOPInstanceUID) for each in references)))


def rejection_note(patient: Patient, study: Study, objects: Sequence[DicomObject], reason: Code) -> Dataset:
    """It is filed where the objects are, so `patient` and `study` are the wrong ones under which they went out."""
    items = [content.whole_object(each, is_image=each.sop_class_uid not in DOCUMENT_CLASSES) for each in objects]
    return selection_of(patient, study, reason, "Rejection note", objects, items)


def pixels_sha256(path: Path) -> str:
    """Of all that follows the header, so it stays the same when only the patient or the study is corrected."""
    with reading(path, "DICOM"), path.open("rb") as file:
        dcmread(file, stop_before_pixels=True)
        return hashlib.file_digest(file, "sha256").hexdigest()
