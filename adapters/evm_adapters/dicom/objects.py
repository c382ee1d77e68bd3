"""What all of our DICOM objects share, and what can be told from one's header."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import IO, Any
from warnings import catch_warnings

from pydicom import DataElement, Dataset, FileMetaDataset, config, dcmwrite
from pydicom.datadict import dictionary_VR
from pydicom.tag import Tag
from pydicom.uid import UID, ExplicitVRLittleEndian

from evm_adapters.dicom.placeholders import PLACEHOLDER_PATIENT, PLACEHOLDER_STUDY_ID
from evm_platform import __version__
from evm_platform.base.errors import EvmError
from evm_platform.base.files import atomic_file
from evm_platform.examination.clips import DicomObject
from evm_platform.examination.identity import Code, Patient, Study

PRODUCT = "evm-platform"
REPORT_FILE, KEY_OBJECTS_FILE, EVIDENCE_NAME = "report.dcm", "key-objects.dcm", "evidence"
PDF_FILE, ENCAPSULATED_PDF_FILE = "report.pdf", "report-pdf.dcm"

DATE = r"[12]\d{3}(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])"
TIME = r"([01]\d|2[0-3])([0-5]\d([0-5]\d(\.\d{1,6})?)?)?"


def dataset(**attributes: Any) -> Dataset:
    """Attributes by keyword. pydicom's validation is off, since its warnings would print a patient's details."""
    result = Dataset()
    for keyword, value in attributes.items():
        result.add(DataElement(Tag(keyword), dictionary_VR(keyword), value, validation_mode=config.IGNORE))
    return result


@cache
def code_sequence(code: Code) -> tuple[Dataset]:
    """Shared between all of its uses, so never change it."""
    value = "CodeValue" if len(code.value) <= 16 else "LongCodeValue"
    return (dataset(**{value: code.value}, CodingSchemeDesignator=code.scheme, CodeMeaning=code.meaning),)


def new_object(patient: Patient, study: Study, uids: DicomObject, **attributes: Any) -> Dataset:
    """An object of this product, filed under the patient and the study."""
    now = datetime.now()
    optional = {"IssuerOfPatientID": patient.issuer, "StudyDescription": study.description}
    return dataset(
        **{keyword: value for keyword, value in optional.items() if value},
        SpecificCharacterSet="ISO_IR 192",
        SOPClassUID=uids.sop_class_uid,
        SOPInstanceUID=uids.sop_instance_uid,
        SeriesInstanceUID=uids.series_uid,
        StudyInstanceUID=uids.study_uid,
        PatientID=patient.id,
        PatientName=patient.name,
        PatientBirthDate=_if_valid(DATE, patient.birth_date),
        PatientSex=_if_valid("[MFO]", patient.sex),
        StudyID=study.id,
        StudyDate=_if_valid(DATE, study.date),
        StudyTime=_if_valid(TIME, study.time),
        AccessionNumber=study.accession,
        ReferringPhysicianName=study.referring_physician,
        Manufacturer=PRODUCT,
        SoftwareVersions=__version__,
        InstanceCreationDate=f"{now:%Y%m%d}",
        InstanceCreationTime=f"{now:%H%M%S}",
        **attributes,
    )


def write(instance: Dataset, file: IO[bytes], syntax: UID = ExplicitVRLittleEndian) -> None:
    instance.file_meta = FileMetaDataset(dataset(TransferSyntaxUID=syntax))
    dcmwrite(file, instance, enforce_file_format=True)


def save(instance: Dataset, path: Path) -> None:
    with atomic_file(path) as file:
        write(instance, file)


@contextmanager
def reading(path: Path, what: str) -> Iterator[None]:
    """pydicom parses values as they are used, and damage shows as any kind of exception or as a warning."""
    try:
        with catch_warnings(action="ignore"):
            yield
    except (EvmError, FileNotFoundError, PermissionError):
        raise
    except Exception as error:
        raise EvmError(f"{path} is damaged or is not {what}. Check the file, or fetch it again.") from error


def dicom_files(folder: Path, *, pdf: bool = True) -> list[Path]:
    """The objects of a run's folder, each after those that it references."""
    documents = [REPORT_FILE, KEY_OBJECTS_FILE, *([ENCAPSULATED_PDF_FILE] if pdf else [])]
    files = [*sorted(folder.glob(f"{EVIDENCE_NAME}-*.dcm")), *(folder / name for name in documents)]
    return [file for file in files if file.is_file()]


def is_own(instance: Dataset) -> bool:
    """Whether this product wrote the object as a result. An export is an examination, and does not count."""
    return instance.get("Manufacturer") == PRODUCT


def why_unsendable(instance: Dataset) -> str | None:
    """Why an object must not go to a PACS, with the cure; None if it has a real patient and a real study."""
    if instance.get("PatientID") in (None, "", PLACEHOLDER_PATIENT.id):
        return "It names no patient. Write it again with --patient-id."
    if instance.get("StudyID") == PLACEHOLDER_STUDY_ID and not instance.get("AccessionNumber"):
        return "It belongs to no real study. Write it again with --accession."
    return None


def _if_valid(pattern: str, value: str) -> str:
    """Devices write such things as sex U and date 00000000, which mean unknown and would make our object invalid."""
    return value if re.fullmatch(pattern, value) else ""
