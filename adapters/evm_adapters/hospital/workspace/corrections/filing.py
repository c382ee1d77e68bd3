"""Works out under whom and when an examination is to be filed. It may ask a PACS, and changes nothing."""

import re
from dataclasses import dataclass
from datetime import datetime

from evm_adapters.configuration import Configuration
from evm_adapters.hospital.workspace.parts import Parts
from evm_adapters.hospital.workspace.record.examinations import When
from evm_adapters.hospital.workspace.record.patients import StoredPatient
from evm_adapters.hospital.workspace.record.stored import StoredExamination
from evm_adapters.pacs import connect
from evm_adapters.pacs.accessions import with_known_study
from evm_adapters.pacs.client import UnavailableError
from evm_platform.base.errors import EvmError
from evm_platform.examination.identity import Identity, Patient, Study

MAX_NAME_LENGTH = 64
EARLIEST_YEAR = 1880


@dataclass(frozen=True)
class Filing:
    before: StoredExamination
    patient: int | None
    """None for a new one."""
    identity: Identity
    when: When | None

    @property
    def patients(self) -> list[int]:
        """Those whose records it changes, and who exist already."""
        return [self.before.patient, self.patient or self.before.patient]

    @property
    def only_completes(self) -> bool:
        """It gives a patient, an order or a date where there was none, and changes nothing that was known."""
        before, accession = self.before, (self.identity.study or Study()).accession
        identifies = not before.identity.patient and self.identity.patient is not None
        moves = self.patient != before.patient and not identifies
        reorders = before.sendable and accession != before.study.accession
        redates = before.dated and self.when is not None
        return not (moves or reorders or redates)


def typed_date(text: str, what: str = "The date") -> When:
    """Year first, since 03/04 can be read in two ways."""
    try:
        moment = datetime.fromisoformat(text := text.strip())
    except ValueError:
        raise EvmError(f"{what} cannot be read. Write it as 2025-03-31, or with a time as 2025-03-31T14:30.") from None
    if moment.year < EARLIEST_YEAR or moment.date() > datetime.now().date():
        raise EvmError(f"{what} lies in the future, or too far in the past. Check the year.")
    return When(f"{moment:%Y%m%d}", f"{moment:%H%M%S}" if re.search("[T ]", text) else "")


def typed_patient(patient_id: str, name: str = "", birth_date: str = "") -> Patient:
    """`name` is "Family, Given"."""
    patient, name = Identity().with_patient_id(patient_id).patient, "^".join(map(str.strip, name.split(",", 1)))
    if len(name) > MAX_NAME_LENGTH or "\\" in name or not name.isprintable():
        raise EvmError(f"A name takes up to {MAX_NAME_LENGTH} printable characters, without a backslash.")
    assert patient
    born = typed_date(birth_date, "The birth date").date if birth_date.strip() else ""
    return patient.model_copy(update={"name": name, "birth_date": born})


def with_accession(identity: Identity, accession: str) -> Identity:
    if accession.strip() and identity.patient is None:
        raise EvmError("An accession number needs its patient. Give the patient too.")
    return identity.with_accession(accession.strip() or None)


def with_order(configuration: Configuration, identity: Identity, accession: str) -> Identity:
    """What contradicts the identity, or a PACS's record of the accession number, is refused."""
    identity = with_accession(identity, accession)
    for name in configuration.pacs:
        try:
            identity = with_known_study(connect(configuration, name), identity)
        except UnavailableError as error:
            cure = "Until it answers, leave the accession number empty: it can be given later."
            raise UnavailableError(f"{error} {cure}") from None
    return identity


def with_date(identity: Identity, when: When | None) -> Identity:
    """A study that a PACS or a device has made keeps the date that it has there."""
    study = identity.study or Study()
    if when is None or (study.uid and study.date):
        return identity
    return identity.model_copy(update={"study": study.model_copy(update=when._asdict())})


def plan_filing(
    workspace: Parts,
    examination: int,
    to: int | Patient | None = None,
    accession: str | None = None,
    when: When | None = None,
) -> Filing:
    """`to` is a patient's number, or a new patient. What is None stays, except that no order follows to another."""
    stored = workspace.examinations.get(examination)
    patient: int | None = stored.patient
    identity = stored.identity
    if to is not None and to != stored.patient:
        record = workspace.patients.get(to) if isinstance(to, int) else StoredPatient(0, [to])
        patient, identity = record.id or None, _under(record, stored)
    if accession is not None and accession.strip() != (identity.study or Study()).accession:
        identity = _under_order(workspace, stored, identity, accession.strip())
    if not (stored.stated and identity == stored.stated):
        identity = with_date(identity, when)
    return Filing(stored, patient, identity, when)


def _under(record: StoredPatient, stored: StoredExamination) -> Identity:
    stated = stored.stated
    if stated and (record.may_be(stated.patient) if stated.patient else not record.identifiers):
        return stated
    return Identity(patient=record.main, study=_without_order(stored.study))


def _under_order(workspace: Parts, stored: StoredExamination, identity: Identity, accession: str) -> Identity:
    stated = stored.stated
    if stated and stated.study and (stated.patient, stated.study.accession) == (identity.patient, accession):
        return stated
    unordered = Identity(patient=identity.patient, study=_without_order(stored.study))
    return with_order(workspace.configuration, unordered, accession)


def _without_order(study: Study) -> Study:
    return study.model_copy(update=dict.fromkeys(("uid", "id", "accession", "referring_physician"), ""))
