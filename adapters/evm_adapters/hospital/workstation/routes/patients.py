"""Finding patients, a patient's record, and what people decide about its sites."""

from collections import defaultdict
from datetime import date
from itertools import islice
from typing import Annotated

from fastapi import APIRouter, Body

from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.computed.outbox import Withdrawal
from evm_adapters.hospital.workspace.listing import find_patients, needing_attention
from evm_adapters.hospital.workspace.record.superseded import Kind, Version
from evm_adapters.hospital.workstation.access import ADMINISTRATOR, ENDOSCOPIST, READER, allow
from evm_adapters.hospital.workstation.freshness import UnlessKnown
from evm_adapters.hospital.workstation.paging import Page, Paged, page_of
from evm_adapters.hospital.workstation.routes.due import DueDate, dates_of
from evm_adapters.hospital.workstation.station import By, Here, Number, OpenedPatient
from evm_adapters.hospital.workstation.summaries import (
    OpenQuestion,
    Person,
    Summary,
    person,
    questions_about,
    summaries,
)
from evm_adapters.hospital.workstation.timelines import ChartView, Timeline, chart, timelines
from evm_platform.details.wording import extent_in_words

PATIENTS_A_PAGE = 20
EXAMINATIONS_A_CARD = 6
EXAMINATIONS_A_PAGE = 24
CANDIDATES = 8
SITE = "/patients/{patient}/sites/{uid}"

Text = Annotated[str, Body(embed=True)]

router = APIRouter()


class Card(Person):
    examinations: list[Summary]
    questions: list[OpenQuestion]


class Listing(Paged):
    patients: list[Card]
    attention: int
    withdrawals: list[Withdrawal]
    """Those of examinations that are gone, which show nowhere else."""


class RecordView(Card, Paged):
    sites: list[Timeline]
    extents: dict[int, str]
    """By examination."""
    surveillance: dict[int, str]
    """By examination: the next that it gave the patient as a whole, as it was typed."""
    dates: list[DueDate]
    chart: ChartView | None
    today: date


@router.get("/examinations")
@allow(READER)
def listing(
    station: Here, by: By, unless_known: UnlessKnown, search: str = "", attention: bool = False, page: Page = 1
) -> Listing:
    workspace = station.workspace
    unless_known(workspace.changes.revision())
    station.note_read(by, None)
    with workspace.database.snapshot():
        troubled = needing_attention(workspace)
        found = [each for each in find_patients(workspace, search) if each in troubled or not attention]
        shown, paging = page_of(found, page, PATIENTS_A_PAGE)
        patients, waiting = _cards(workspace, shown), workspace.outbox.orphaned_withdrawals()
    return Listing(**dict(paging), patients=patients, attention=len(troubled), withdrawals=waiting)


@router.get("/patients")
@allow(READER)
def candidates(station: Here, by: By, patient_id: str = "") -> list[Person]:
    """Those who have this ID. Without one, the latest who have none, if they have sites."""
    workspace = station.workspace
    station.note_read(by, None)
    if patient_id.strip():
        return [person(workspace, each) for each in workspace.patients.with_id(patient_id.strip())]
    unidentified = (each for each in workspace.patients.unidentified() if workspace.sites.of_patient(each.id))
    return [person(workspace, each) for each in islice(unidentified, CANDIDATES)]


@router.get("/patients/{patient}")
@allow(READER)
def whole_record(
    patient: OpenedPatient, station: Here, by: By, unless_known: UnlessKnown, page: Page = 1
) -> RecordView:
    """The first page holds the latest examinations."""
    workspace = station.workspace
    unless_known(workspace.changes.revision_of(patient.id))
    with workspace.database.snapshot():
        patient, record = workspace.patients.get(patient.id), workspace.records.get(patient.id)
        latest, paging = page_of(record.examinations[::-1], page, EXAMINATIONS_A_PAGE)
        shown = latest[::-1]
        view = RecordView(
            **dict(person(workspace, patient, record.examinations)),
            **dict(paging),
            examinations=summaries(workspace, shown),
            questions=questions_about(workspace, patient.id, workspace.patients.questions()),
            sites=timelines(record, shown, workspace.runs.current(record)),
            extents={number: extent_in_words(extent) for number, extent in record.extents.items()},
            surveillance={
                each.examination: each.typed["next_surveillance"]
                for stored in shown
                for each in record.findings[stored.id]
                if each.site is None
            },
            dates=dates_of(record),
            chart=chart(record),
            today=date.today(),
        )
    station.note_reads(by, [each.id for each in shown])
    return view


@router.get("/patients/{patient}/superseded")
@allow(READER)
def superseded(patient: OpenedPatient, station: Here, by: By) -> list[Version]:
    versions = station.workspace.superseded.of_patient(patient.id)
    station.note_reads(by, {each.examination for each in versions if each.examination})
    return versions


@router.post("/patients/{patient}/superseded/{kind}/{version}/restoration")
@allow(ENDOSCOPIST)
def restore(patient: OpenedPatient, kind: Kind, version: Number, station: Here, by: By) -> None:
    station.workspace.superseded.restore(patient.id, kind, version, by)


@router.post("/patients/{patient}/strangers")
@allow(ADMINISTRATOR)
def tell_apart(patient: OpenedPatient, other: Annotated[Number, Body(embed=True)], station: Here, by: By) -> None:
    station.workspace.patients.tell_apart(patient.id, other, by)


@router.post(f"{SITE}/rename")
@allow(ENDOSCOPIST)
def rename(
    patient: OpenedPatient, uid: str, name: Text, station: Here, by: By, before: Annotated[str | None, Body()] = None
) -> None:
    station.workspace.sites.rename(patient.id, uid, name, by, before)


@router.post(f"{SITE}/close")
@allow(ENDOSCOPIST)
def close(patient: OpenedPatient, uid: str, reason: Text, station: Here, by: By) -> None:
    station.workspace.sites.close(patient.id, uid, reason, by)


@router.post(f"{SITE}/reopen")
@allow(ENDOSCOPIST)
def reopen(patient: OpenedPatient, uid: str, station: Here, by: By) -> None:
    station.workspace.sites.reopen(patient.id, uid, by)


@router.post(f"{SITE}/join")
@allow(ENDOSCOPIST)
def join(patient: OpenedPatient, uid: str, kept: Text, station: Here, by: By) -> None:
    station.workspace.sites.join(patient.id, uid, kept, by)


@router.post(f"{SITE}/separate")
@allow(ENDOSCOPIST)
def separate(patient: OpenedPatient, uid: str, station: Here, by: By) -> None:
    station.workspace.sites.separate(patient.id, uid, by)


def _cards(workspace: Workspace, patients: list[int]) -> list[Card]:
    """Each has the examinations that need a person, and then those that were added last."""
    examinations, questions, cards = defaultdict(list), workspace.patients.questions(), []
    for stored in workspace.examinations.of_patients(patients):
        examinations[stored.patient].append(stored)
    for patient in patients:
        first = sorted(examinations[patient], key=lambda each: (bool(each.problems) or not each.dated, each.id))
        listed = sorted(first[-EXAMINATIONS_A_CARD:], key=lambda each: each.order, reverse=True)
        who = person(workspace, workspace.patients.get(patient), examinations[patient])
        asked = questions_about(workspace, patient, questions)
        cards.append(Card(**dict(who), examinations=summaries(workspace, listed), questions=asked))
    return cards
