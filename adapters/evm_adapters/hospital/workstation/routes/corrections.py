"""Corrections. Each answers with what it would do, and does that only when asked again with its fingerprint."""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Body, Depends, HTTPException

from evm_adapters.hospital.workspace.corrections.filing import plan_filing, typed_date
from evm_adapters.hospital.workstation.access import ADMINISTRATOR, ENDOSCOPIST, SignedIn, allow
from evm_adapters.hospital.workstation.identities import Who
from evm_adapters.hospital.workstation.station import By, Here, Number, Opened, OpenedPatient
from evm_platform.base.errors import EvmError
from evm_platform.base.records import Record

Correction = Callable[[], list[str]]

router = APIRouter()


class Refiling(Who):
    """What is left out stays."""

    accession: str | None = None
    date: str = ""


class Consequences(Record):
    said: list[str]
    fingerprint: str


Making = Callable[[Correction, list[int]], Consequences]
"""It also takes the patients whom the correction concerns."""


def _making(station: Here, shown: str | None = None) -> Making:
    corrections = station.workspace.corrections

    def make(correction: Correction, patients: list[int]) -> Consequences:
        if shown is None:
            fingerprint = corrections.fingerprint(patients)
            return Consequences(said=corrections.preview(correction), fingerprint=fingerprint)
        said = corrections.confirm(correction, patients, shown)
        station.forget()
        return Consequences(said=said, fingerprint=shown)

    return make


Make = Annotated[Making, Depends(_making)]


@router.post("/examinations/{examination}/filing")
@allow(ENDOSCOPIST, ADMINISTRATOR)
def refile(stored: Opened, wanted: Refiling, station: Here, by: By, person: SignedIn, make: Make) -> Consequences:
    workspace = station.workspace
    station.check_not_live(stored.id)
    when = typed_date(wanted.date) if wanted.date else None
    filing = plan_filing(workspace, stored.id, wanted.choice(workspace), wanted.accession, when)
    if person and not (filing.only_completes or person.may_act_as(ADMINISTRATOR)):
        raise HTTPException(403, "Only an administrator may change a patient, accession number or date that is set.")

    def correct() -> list[str]:
        said = workspace.corrections.refile(filing, by)
        wanted.tell_apart(workspace, stored.id, by)
        return said

    return make(correct, filing.patients)


@router.post("/examinations/{examination}/removal")
@allow(ADMINISTRATOR)
def remove(stored: Opened, station: Here, by: By, make: Make) -> Consequences:
    return make(lambda: station.workspace.corrections.remove(stored.id, by), [stored.patient])


@router.post("/objects/{number}/removal")
@allow(ADMINISTRATOR)
def remove_object(number: Number, station: Here, by: By, make: Make) -> Consequences:
    workspace = station.workspace
    patient = workspace.examinations.patient_of(workspace.objects.get(number).examination)
    return make(lambda: workspace.corrections.remove_object(number, by), [patient])


@router.post("/patients/{patient}/merger")
@allow(ADMINISTRATOR)
def merge(patient: OpenedPatient, who: Who, station: Here, by: By, make: Make) -> Consequences:
    if (into := who.choice(station.workspace)) is None:
        raise EvmError("Give the ID under which the record is to stay.")
    patients = [patient.id, into] if isinstance(into, int) else [patient.id]
    return make(lambda: station.workspace.corrections.merge(patient.id, into, by), patients)


@router.post("/patients/{patient}/erasure")
@allow(ADMINISTRATOR)
def erase(patient: OpenedPatient, station: Here, by: By, make: Make) -> Consequences:
    return make(lambda: station.workspace.corrections.erase(patient.id, by), [patient.id])


@router.post("/withdrawals/{examination}/give-up")
@allow(ADMINISTRATOR)
def give_up(examination: Number, pacs: Annotated[str, Body(embed=True)], station: Here, by: By) -> None:
    station.workspace.outbox.give_up(examination, pacs, by)
