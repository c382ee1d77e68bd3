"""Who is due for surveillance."""

from datetime import date

from fastapi import APIRouter

from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.record.patient_record import PatientRecord
from evm_adapters.hospital.workspace.record.surveillance import Due, lapsed, outstanding
from evm_adapters.hospital.workstation.access import READER, allow
from evm_adapters.hospital.workstation.paging import Page, Paged, page_of
from evm_adapters.hospital.workstation.station import By, Here
from evm_adapters.hospital.workstation.summaries import Person, person
from evm_platform.base.records import Record
from evm_platform.details.model import DatedDetails, awaits_histology
from evm_platform.details.wording import caption

PATIENTS_A_PAGE = 30

router = APIRouter()


class DueDate(Record):
    name: str | None
    """Of its site; None for the patient as a whole."""
    closed: bool
    caption: str
    due: date
    given: str
    """When the examination that gave it took place."""
    settled: str | None
    """When the examination that settled it took place."""


class DuePatient(Person):
    dates: list[DueDate]


class WhoIsDue(Paged):
    patients: list[DuePatient]
    today: date
    due_now: int


@router.get("/due")
@allow(READER)
def due(station: Here, by: By, page: Page = 1) -> WhoIsDue:
    """Whoever has the earliest date comes first, and those who need a new one come last."""
    workspace, today = station.workspace, date.today()
    station.note_read(by, None, "listed who is due")
    with workspace.database.snapshot():
        earliest = workspace.patients.due()
        shown, paging = page_of(list(earliest), page, PATIENTS_A_PAGE)
        patients = [_due_patient(workspace, number) for number in shown]
    due_now = sum("" < day <= today.isoformat() for day in earliest.values())
    return WhoIsDue(**dict(paging), patients=patients, today=today, due_now=due_now)


def dates_of(record: PatientRecord) -> list[DueDate]:
    """Those that are outstanding, and then those that need a successor."""
    histories = record.histories()

    def shown(each: Due) -> DueDate:
        return DueDate(
            name=each.site.name if each.site else None,
            closed=bool(each.site and each.site.closed_because),
            caption=_caption(histories[each.site.uid]) if each.site else "",
            due=each.due,
            given=each.given_in.took_place,
            settled=each.settled_by.took_place if each.settled_by else None,
        )

    return [shown(each) for each in outstanding(record) + lapsed(record)]


def _caption(history: list[DatedDetails]) -> str:
    awaited = "histology awaited" if awaits_histology(history) else ""
    return "; ".join(filter(None, [caption(history, date.today()), awaited]))


def _due_patient(workspace: Workspace, patient: int) -> DuePatient:
    record = workspace.records.get(patient)
    who = person(workspace, workspace.patients.get(patient), record.examinations)
    return DuePatient(**dict(who), dates=dates_of(record))
