"""When a patient and each of their sites are to be looked at again."""

from dataclasses import dataclass
from datetime import date

from evm_adapters.hospital.workspace.record.patient_record import PatientRecord
from evm_adapters.hospital.workspace.record.sites import StoredSite
from evm_adapters.hospital.workspace.record.stored import StoredExamination
from evm_platform.details.model import calendar_day, settles


@dataclass(frozen=True)
class Due:
    site: StoredSite | None
    """None for the patient as a whole."""
    given_in: StoredExamination
    due: date
    settled_by: StoredExamination | None


def dates(record: PatientRecord) -> list[Due]:
    """The last date of each site and of the patient, the earliest first.

    Closing a site does not cancel its date: that stays the patient's, until a later examination gives the patient one.
    """
    last: dict[str | None, tuple[StoredExamination, date]] = {}
    for stored in record.examinations:
        given: dict[str | None, date] = {}
        for finding in record.findings[stored.id]:
            if due := finding.details.next_surveillance:
                given[finding.uid] = min(due, given.get(finding.uid, due))
        if None in given:
            last = {uid: each for uid, each in last.items() if uid and record.kept[uid].closed_after is None}
        last |= {uid: (stored, due) for uid, due in given.items()}
    found = [
        Due(record.kept[uid] if uid else None, stored, due, _settled_by(record, stored, due))
        for uid, (stored, due) in last.items()
    ]
    return sorted(found, key=lambda each: (each.due, each.site.number if each.site else 0))


def outstanding(record: PatientRecord) -> list[Due]:
    return [each for each in dates(record) if not each.settled_by]


def lapsed(record: PatientRecord) -> list[Due]:
    """Dates that have been settled and need a successor: each open site's, unless the patient has a date.

    If no open site ever had one, and none is outstanding, it is the patient's last.
    """
    every = dates(record)
    waiting = [each for each in every if not each.settled_by]
    if any(each.site is None for each in waiting) or all(site.closed_after is not None for site in record.sites):
        return []
    of_open_sites = [each for each in every if each.settled_by and each.site and each.site.closed_after is None]
    return of_open_sites if of_open_sites or waiting else every[-1:]


def _settled_by(record: PatientRecord, given_in: StoredExamination, due: date) -> StoredExamination | None:
    """An examination whose date or patient is in doubt settles nothing."""
    given = calendar_day(given_in.place) or due
    for later in record.examinations:
        is_sure = later.dated and not (later.doubt or later.withdrawn)
        if is_sure and later.order > given_in.order and later.shares_region_with(given_in):
            day = calendar_day(later.took_place)
            if day and (day >= due or settles(day, due, given)):
                return later
    return None
