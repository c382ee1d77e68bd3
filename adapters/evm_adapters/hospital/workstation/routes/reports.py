"""An examination's report: reading, saving, signing and sending it."""

from typing import Annotated

from fastapi import APIRouter, Body, Response

from evm_adapters.dicom.objects import PDF_FILE, REPORT_FILE
from evm_adapters.hospital.workspace.computed.reports import StoredReport
from evm_adapters.hospital.workspace.jobs import reporting
from evm_adapters.hospital.workstation.access import ADMINISTRATOR, ENDOSCOPIST, READER, SignedIn, allow
from evm_adapters.hospital.workstation.station import By, Here, Number, Opened, Station
from evm_adapters.reporters.run.withdrawn import stamped_as_withdrawn
from evm_platform.base.errors import EvmError

Pacs = Annotated[str, Body(embed=True)]

router = APIRouter(prefix="/examinations/{examination}")


@router.get("/report.dcm")
@allow(READER)
def structured_report(stored: Opened, station: Here, by: By) -> Response:
    report = _current(station, stored.id)
    content = _read(station, report, REPORT_FILE)
    station.workspace.audit.record(by, "exported the report", stored.id)
    return Response(content, media_type="application/dicom")


@router.get("/report.html")
@allow(READER)
def page(stored: Opened, station: Here, run: Number | None = None) -> Response:
    """The report that is up to date; or the last of an older run. Empty if there is none."""
    reports = [
        each for each in station.workspace.reports.all(stored.id) if (each.run == run if run else each.up_to_date)
    ]
    return Response(_read(station, reports[-1], "report.html") if reports else b"", media_type="text/html")


@router.get("/reports/{report}/report.pdf")
@allow(READER)
def document(stored: Opened, report: Number, station: Here, by: By) -> Response:
    """Of a report that stands or was withdrawn, or of the current draft. Empty if 0.1.0 wrote it, with no PDF."""
    reports = station.workspace.reports
    standing = {each.id: each for each in reports.kept(stored.id) if each.stands}
    found = standing.get(report) or _current(station, stored.id)
    if found.id != report:
        raise EvmError("The report has changed meanwhile. Open it again.")
    content = _read(station, found, PDF_FILE) if reports.has_pdf(found) else b""
    if content and found.withdrawn:
        content = stamped_as_withdrawn(found.folder / PDF_FILE)
    station.workspace.audit.record(by, "exported the report", stored.id, uid=found.uid)
    return Response(content, media_type="application/pdf")


@router.post("/reports/{report}/signature")
@allow(ENDOSCOPIST)
def sign(
    stored: Opened, report: Number, station: Here, by: By, person: SignedIn, name: Annotated[str, Body(embed=True)] = ""
) -> None:
    """Whoever is signed in signs under their own name, whatever is typed."""
    if person:
        reporting.sign(station.workspace, stored.id, report, person.name, by, person.family_name, person.given_name)
    else:
        reporting.sign(station.workspace, stored.id, report, reporting.typed_name(name), by)


@router.post("/send")
@allow(ENDOSCOPIST, ADMINISTRATOR)
def send(stored: Opened, pacs: Pacs, station: Here, by: By, report: Annotated[Number | None, Body()] = None) -> None:
    """`report` is the one that the sender has seen."""
    station.workspace.outbox.send(stored.id, pacs, by, report)


@router.post("/send/cancel")
@allow(ENDOSCOPIST, ADMINISTRATOR)
def cancel(stored: Opened, pacs: Pacs, station: Here, by: By) -> None:
    if not station.workspace.outbox.cancel(stored.id, by, pacs):
        raise EvmError(f"Nothing waits for {pacs} any more. It may have been sent meanwhile.")


def _current(station: Station, examination: int) -> StoredReport:
    if (report := station.workspace.reports.current(examination)) is None:
        raise EvmError("The report does not hold the latest verdicts yet. Wait until it is written.")
    return report


def _read(station: Station, report: StoredReport, name: str) -> bytes:
    station.workspace.reports.check_files(report, only=name)
    return (report.folder / name).read_bytes()
