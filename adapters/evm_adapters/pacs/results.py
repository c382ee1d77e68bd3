"""Sends a run's report, with whatever evidence the PACS lacks, and only to a real patient's real study."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydicom import Dataset

from evm_adapters.dicom.header import identity_of
from evm_adapters.dicom.objects import REPORT_FILE, dicom_files, why_unsendable
from evm_adapters.dicom.placeholders import accession_study_uid
from evm_adapters.pacs.accessions import conflict_with, with_known_study
from evm_adapters.pacs.client import Client, UnavailableError
from evm_adapters.pacs.files import dicom_files_in, is_document, read_header
from evm_adapters.pacs.queries import PATIENT_KEYS
from evm_platform.base.errors import EvmError
from evm_platform.examination.clips import Examination
from evm_platform.examination.identity import Identity, Patient
from evm_platform.pipeline.retarget.results import Result


@contextmanager
def sending(
    pacs: Client, examination: Examination, folder: Path, patient_id: str | None, accession: str | None
) -> Iterator[list[str]]:
    """Goes round a run that writes into the folder. The list then holds the UIDs that were sent.

    What would stop the sending is refused before the run, and the examination joins its accession number's study.
    """
    identity = examination.identity.with_patient_id(patient_id).with_accession(accession)
    if identity.patient is None:
        raise EvmError("A report goes to a PACS only with a real patient. Give --patient-id.")
    if not (identity.study and (identity.study.uid or identity.study.accession)):
        raise EvmError("A report goes to a PACS only with a real study. Give --accession.")
    pacs.echo()
    examination.identity = with_known_study(pacs, identity)
    sent: list[str] = []
    yield sent
    examination.check_unchanged()
    earlier = Result.model_validate_json((folder / "result.json").read_bytes()).baseline
    sources = [clip.path for clip in examination.clips if clip.path and clip.dicom]
    try:
        sent += send_results(pacs, folder, sources + ([Path(earlier.location)] if earlier and earlier.location else []))
    except UnavailableError as error:
        raise UnavailableError(f"{error}\nThe results are kept: send {folder} later with `evm pacs send`.") from None
    pacs.audit("sent", uids=sent)


def check_sendable(folder: Path) -> None:
    if reason := why_unsendable(read_header(folder / REPORT_FILE)):
        raise EvmError(f"The report cannot go to a PACS. {reason}")


def send_results(pacs: Client, folder: Path, sources: Iterable[Path] = ()) -> list[str]:
    """Send a results folder's objects, and return their UIDs. Evidence is looked for there and in the sources."""
    check_sendable(folder)
    report = read_header(folder / REPORT_FILE)
    check_filing(pacs, report)
    own = {file: read_header(file) for file in dicom_files(folder, pdf=pacs.pacs.pdf)}
    lacking, evidence = _lacking(pacs, report), {}
    for file in [*own, *dicom_files_in(source for source in sources if source.exists())] if lacking else []:
        with suppress(EvmError):
            if (header := read_header(file)).SOPInstanceUID in lacking:
                evidence[header.SOPInstanceUID] = file, header
    files = {}
    for file, header in evidence.values():
        if not why_unsendable(header):
            files[file] = header
        elif header.StudyInstanceUID == report.StudyInstanceUID:
            raise EvmError(f"The report refers to {file}, which names no patient and so cannot go to a PACS.")
    files |= {file: header for file, header in own.items() if is_document(header)}
    pacs.send(list(files))
    return [str(header.SOPInstanceUID) for header in files.values()]


def check_filing(pacs: Client, own: Dataset) -> None:
    """Refuse one of our objects if the PACS has its study, or its typed accession number, under another patient.

    Raises UnavailableError if the PACS did not answer the query, whatever its reason.
    """
    identity = identity_of(own)
    if (patient := identity.patient) is None or (study := identity.study) is None:
        return
    for holder in _holders(pacs, study.uid):
        if conflict := conflict_with(holder, patient):
            raise EvmError(f"The PACS {pacs.name} has this study under another patient ({conflict}). Check both.")
    if study.uid == accession_study_uid(patient, study.accession):
        with_known_study(pacs, Identity(patient=patient).with_accession(study.accession))


def _holders(pacs: Client, study_uid: str) -> list[Patient]:
    """A PACS that offers us no queries may still hold the study, so only its configuration can waive the check."""
    if not pacs.pacs.queries:
        return []
    try:
        answers = pacs.find("STUDY", StudyInstanceUID=study_uid, **dict.fromkeys(PATIENT_KEYS, ""))
    except UnavailableError as error:
        raise UnavailableError(
            f"{error} Nothing was sent, since the study's patient could not be checked. "
            "If this PACS only stores, give it a [pacs.NAME] table in evm.toml, with its url and queries = false."
        ) from None
    return [patient for answer in answers if (patient := identity_of(answer).patient)]


def _lacking(pacs: Client, report: Dataset) -> set[str]:
    """The referenced objects that the PACS does not list. One that cannot tell gets them all, which does no harm."""
    lacking = set()
    for keyword in ("CurrentRequestedProcedureEvidenceSequence", "PertinentOtherEvidenceSequence"):
        for study in report.get(keyword, []):
            for series in study.ReferencedSeriesSequence:
                lacking |= {each.ReferencedSOPInstanceUID for each in series.ReferencedSOPSequence}
                keys = {"StudyInstanceUID": study.StudyInstanceUID, "SeriesInstanceUID": series.SeriesInstanceUID}
                with suppress(UnavailableError):
                    lacking -= {each.get("SOPInstanceUID") for each in pacs.find("IMAGE", **keys, SOPInstanceUID="")}
    return lacking
