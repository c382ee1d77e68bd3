"""What an examination found of its sites and of a Barrett's segment, and when the patient is to come again."""

from collections import defaultdict

from fastapi import APIRouter

from evm_adapters.hospital.workspace.record.extents import as_typed
from evm_adapters.hospital.workstation.access import ENDOSCOPIST, READER, allow
from evm_adapters.hospital.workstation.station import Body, By, Here, Number, Opened
from evm_platform.base.records import Record
from evm_platform.details.model import Extent, latest
from evm_platform.details.terms import DIAGNOSES, ORGANS
from evm_platform.details.typed import PARIS_CLASSES
from evm_platform.details.wording import LABELS, in_words

CHOICES = {
    "organ": [{"value": each.name} for each in ORGANS],
    "paris": [{"value": each} for each in PARIS_CLASSES],
    "histology": [{"value": each.name, "label": each.short} for each in DIAGNOSES],
}

Columns = dict[str, str]

router = APIRouter(prefix="/examinations/{examination}")


class Edit(Body):
    """Only the columns that have been changed, so that two people who enter different ones do not undo each other."""

    values: Columns
    before: Columns = {}  # noqa: RUF012
    """What the person saw in them."""
    finding: Number | None = None
    """Without it, the site's first."""


class FindingForm(Record):
    number: int
    details: Columns


class SiteForm(Record):
    uid: str
    name: str
    open: bool
    findings: list[FindingForm]
    earlier: Columns


class Forms(Record):
    sites: list[SiteForm]
    extent: Columns
    patient: Columns
    """The next surveillance of the patient as a whole."""
    labels: Columns
    choices: dict[str, list[Columns]]


@router.get("/details")
@allow(READER)
def read(stored: Opened, station: Here) -> Forms:
    """Of the sites that are known by then."""
    record, stored = station.workspace.records.with_examination(stored.id)
    known = record.sites_in(stored.id).union(*(record.sites_in(each.id) for each in record.before(stored)))
    histories, findings = record.histories(stored), defaultdict(list)
    for each in record.findings[stored.id]:
        findings[each.uid].append(FindingForm(number=each.number, details=each.typed))
    sites = [
        SiteForm(
            uid=site.uid,
            name=site.name,
            open=site.is_open_in(stored.id),
            findings=findings[site.uid],
            earlier=in_words(latest([each for each in histories[site.uid] if not each.current])),
        )
        for site in record.sites
        if site.uid in known
    ]
    patient = next((each.details for each in findings[None]), {})
    extent = as_typed(record.extents.get(stored.id, Extent()))
    return Forms(sites=sites, extent=extent, patient=patient, labels=LABELS, choices=CHOICES)


@router.put("/sites/{uid}/details")
@allow(ENDOSCOPIST)
def change(stored: Opened, uid: str, edit: Edit, station: Here, by: By) -> None:
    station.workspace.findings.change(stored.id, uid, edit.values, by, edit.before, edit.finding)


@router.put("/sites/{uid}/further-details")
@allow(ENDOSCOPIST)
def add(stored: Opened, uid: str, edit: Edit, station: Here, by: By) -> None:
    station.workspace.findings.add(stored.id, uid, edit.values, by)


@router.put("/surveillance")
@allow(ENDOSCOPIST)
def change_surveillance(stored: Opened, edit: Edit, station: Here, by: By) -> None:
    station.workspace.findings.change(stored.id, None, edit.values, by, edit.before)


@router.put("/extent")
@allow(ENDOSCOPIST)
def change_extent(stored: Opened, edit: Edit, station: Here, by: By) -> None:
    station.workspace.extents.change(stored.id, edit.values, by, edit.before)
