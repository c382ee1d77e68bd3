"""The patient and the study of an examination that names none."""

import json
import uuid

from evm_platform.examination.clips import Examination, ExaminationInfo
from evm_platform.examination.identity import Identity, Patient, Study

PLACEHOLDER_PATIENT = Patient(id="UNIDENTIFIED", name="UNIDENTIFIED^PLACEHOLDER")
PLACEHOLDER_STUDY_ID = "PLACEHOLDER"

UID_NAMESPACE = uuid.UUID("7d1f0c52-6b0e-4c57-9a55-3f6a1de2b8c4")


def new_uid() -> str:
    return f"2.25.{uuid.uuid4().int}"


def derived_uid(*parts: object) -> str:
    """A UID that the same parts give again."""
    return f"2.25.{uuid.uuid5(UID_NAMESPACE, json.dumps(parts)).int}"


def accession_study_uid(patient: Patient, accession: str) -> str:
    return derived_uid(patient.id, patient.issuer, accession)


def with_study_date(identity: Identity, examination: Examination) -> Identity:
    """A study that is made up here dates from its first recording. One that exists keeps what it has."""
    study = identity.study or Study()
    if study.uid or study.date:
        return identity
    recorded = examination.clips[0].recorded_at()
    dated = study.model_copy(update={"date": f"{recorded:%Y%m%d}", "time": f"{recorded:%H%M%S}"})
    return identity.model_copy(update={"study": dated})


def patient_and_study(identity: Identity, examination: ExaminationInfo) -> tuple[Patient, Study]:
    """Where an examination's objects are filed. A study that is made up here is the same for the same files."""
    patient, study = identity.patient or PLACEHOLDER_PATIENT, identity.study or Study()
    if study.uid:
        return patient, study
    if study.accession:
        return patient, study.model_copy(update={"uid": accession_study_uid(patient, study.accession)})
    uid = derived_uid(patient.id, patient.issuer, [clip.sha256 or new_uid() for clip in examination.clips])
    return patient, study.model_copy(update={"uid": uid, "id": PLACEHOLDER_STUDY_ID})
