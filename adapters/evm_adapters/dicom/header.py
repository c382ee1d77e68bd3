"""What a DICOM header says about patient, study, object and timing."""

import logging
import math
from functools import lru_cache
from itertools import accumulate

from pydicom import Dataset
from pydicom.multival import MultiValue

from evm_adapters.dicom.charsets import as_typed, complete_pydicom
from evm_adapters.dicom.placeholders import PLACEHOLDER_PATIENT
from evm_platform.examination.clips import DEFAULT_FPS, DicomObject
from evm_platform.examination.identity import Code, Identity, Patient, Study

log = logging.getLogger("evm")

complete_pydicom()


def identity_of(header: Dataset) -> Identity:
    patient = Patient(
        id=_text(header, "PatientID"),
        issuer=_issuer(header),
        name=_wording(header, "PatientName"),
        birth_date=_text(header, "PatientBirthDate"),
        sex=_text(header, "PatientSex"),
    )
    study = Study(
        uid=_text(header, "StudyInstanceUID"),
        id=_text(header, "StudyID"),
        date=_text(header, "StudyDate"),
        time=_text(header, "StudyTime"),
        accession=_text(header, "AccessionNumber"),
        description=_wording(header, "StudyDescription"),
        referring_physician=_wording(header, "ReferringPhysicianName"),
        region=_region(header),
        body_part=_text(header, "BodyPartExamined"),
    )
    return Identity(
        patient=None if patient.id in ("", PLACEHOLDER_PATIENT.id) else patient, study=study if study.uid else None
    )


def object_of(header: Dataset) -> DicomObject | None:
    """None if a report could not refer to it."""
    keywords = "SOPClassUID", "SOPInstanceUID", "SeriesInstanceUID", "StudyInstanceUID"
    sop_class, instance, series, study = uids = [_text(header, keyword) for keyword in keywords]
    if not all(uids):
        return None
    return DicomObject(sop_class_uid=sop_class, sop_instance_uid=instance, series_uid=series, study_uid=study)


def acquisition_order(header: Dataset) -> tuple[list[float], list[float], str]:
    made = _text(header, "ContentDate") + _text(header, "ContentTime")
    return _numbers(header, "SeriesNumber"), _numbers(header, "InstanceNumber"), made


def aspect_of(header: Dataset) -> float:
    """A pixel's width over its height. DICOM gives the height first."""
    sides = _numbers(header, "PixelAspectRatio") or _numbers(header, "PixelSpacing")
    return sides[1] / sides[0] if len(sides) == 2 and min(sides) > 0 else 1.0


def frame_times(header: Dataset, count: int) -> list[float]:
    """Seconds from the first frame to each frame, and to the end of the last."""
    steps = [milliseconds / 1000 for milliseconds in _numbers(header, "FrameTimeVector")[1:]]
    if not steps or len(steps) != count - 1 or min(steps) <= 0:
        stated = [milliseconds / 1000 for milliseconds in _numbers(header, "FrameTime") if milliseconds > 0]
        rates = _numbers(header, "CineRate") + _numbers(header, "RecommendedDisplayFrameRate") + [DEFAULT_FPS]
        steps = (stated + [1 / rate for rate in rates if rate > 0])[:1] * count
    return list(accumulate([*steps, steps[-1]][:count], initial=0.0))


def _values(dataset: Dataset, keyword: str) -> list[str]:
    value = dataset.get(keyword)
    values = value if isinstance(value, MultiValue) else [] if value is None else [value]
    return [str(each).strip(" \0") for each in values]


def _text(dataset: Dataset, keyword: str) -> str:
    return "\\".join(_values(dataset, keyword))


def _wording(header: Dataset, keyword: str) -> str:
    """Text that people read. Identifiers stay as pydicom decodes them, since it is they that are compared."""
    text = as_typed(_text(header, keyword), header)
    if text is None:
        _warn_of_undecodable(keyword, _text(header, "StudyInstanceUID"))
    return text or ""


@lru_cache
def _warn_of_undecodable(keyword: str, study_uid: str) -> None:
    log.warning("Study %r: %s is not in the character set that is declared, so it is left empty.", study_uid, keyword)


def _numbers(dataset: Dataset, keyword: str) -> list[float]:
    """Empty if they are missing or malformed: none of them is worth refusing a file for."""
    try:
        numbers = [float(value) for value in _values(dataset, keyword)]
    except ValueError:
        return []
    return numbers if all(map(math.isfinite, numbers)) else []


def _first_item(dataset: Dataset, keyword: str) -> Dataset:
    return (dataset.get(keyword) or [Dataset()])[0]


def _issuer(header: Dataset) -> str:
    qualifiers = _first_item(header, "IssuerOfPatientIDQualifiersSequence")
    return _text(header, "IssuerOfPatientID") or _text(qualifiers, "UniversalEntityID")


def _region(header: Dataset) -> Code | None:
    item = _first_item(header, "AnatomicRegionSequence")
    value = _text(item, "CodeValue") or _text(item, "LongCodeValue")
    scheme, meaning = _text(item, "CodingSchemeDesignator"), _text(item, "CodeMeaning")
    return Code(value=value, scheme=scheme, meaning=meaning) if value and scheme and meaning else None
