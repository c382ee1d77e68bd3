"""Verdicts on visits, the report, and sending it."""

from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body, Response

from evm_adapters.dicom.objects import REPORT_FILE
from evm_adapters.hospital.workspace.runs import StoredRun
from evm_adapters.hospital.workstation.pictures import PictureResponse, field_response, site_response
from evm_adapters.hospital.workstation.station import By, Here, Number, Opened, Station
from evm_adapters.hospital.workstation.summaries import is_sendable
from evm_platform.base.errors import EvmError
from evm_platform.baseline.model import Baseline
from evm_platform.pipeline.retarget.results import SiteResult

router = APIRouter(prefix="/examinations/{examination}")


@router.post("/retarget")
def retarget(stored: Opened, baseline: Annotated[Number, Body(embed=True)], station: Here, by: By) -> None:
    station.workspace.runs.request(stored.id, by, baseline)


@router.get("/visits")
def visits(stored: Opened, station: Here) -> list[dict[str, Any]]:
    run = _run(station, stored.id)
    looked_for = {site.name for site in _baseline(station, run).sites if site.marks}
    return [site.model_dump() | {"looked_for": site.name in looked_for} for site in run.result.sites]


@router.get("/sites/{uid}/view")
def earlier_view(stored: Opened, uid: str, station: Here) -> PictureResponse:
    run = _run(station, stored.id)
    return site_response(_baseline(station, run), _site(run, uid).name)


@router.get("/sites/{uid}/visits/{first_frame}")
def best_view(stored: Opened, uid: str, first_frame: int, station: Here) -> PictureResponse:
    run = _run(station, stored.id)
    for visit in _site(run, uid).visits:
        if visit.first_frame == first_frame:
            point = None if visit.x is None or visit.y is None else (visit.x, visit.y)
            return field_response(station.workspace.runs.best_frames(run)[visit.best_frame], point)
    raise EvmError("There is no such visit any more. Reload the page.")


@router.put("/sites/{uid}/visits/{first_frame}")
def decide(
    stored: Opened,
    uid: str,
    first_frame: int,
    station: Here,
    by: By,
    accepted: Annotated[bool | None, Body(embed=True)] = None,
) -> None:
    station.workspace.runs.review(stored.id, uid, first_frame, accepted, by)


@router.get("/report.html")
def page(stored: Opened, station: Here) -> Response:
    return Response((_report_folder(station, stored.id) / "report.html").read_bytes(), media_type="text/html")


@router.get("/report.dcm")
def document(stored: Opened, station: Here, by: By) -> Response:
    if any(job.kind in ("retarget", "report") for job in stored.jobs):
        raise EvmError("The report does not hold the latest verdicts yet. Wait until it is written.")
    content = (_report_folder(station, stored.id) / REPORT_FILE).read_bytes()
    station.workspace.audit.record(by, "exported the report", stored.id)
    return Response(content, media_type="application/dicom")


@router.post("/send")
def send(stored: Opened, pacs: Annotated[str, Body(embed=True)], station: Here, by: By) -> None:
    if not is_sendable(stored):
        raise EvmError("A report needs a real patient and study. Give the patient ID and the accession number first.")
    station.workspace.reports.send(stored.id, pacs, by)


def _run(station: Station, examination: int) -> StoredRun:
    if (run := station.workspace.runs.get(examination)) is None:
        raise EvmError(f"Examination {examination} has not been re-targeted, so it has no visits.")
    return run


def _site(run: StoredRun, uid: str) -> SiteResult:
    if (site := next((each for each in run.result.sites if each.tracking_uid == uid), None)) is None:
        raise EvmError("There is no such site any more. Reload the page.")
    return site


def _baseline(station: Station, run: StoredRun) -> Baseline:
    """As it was for the run, whatever has been marked since."""
    return station.baseline_at(run.folder / "baseline.evm")


def _report_folder(station: Station, examination: int) -> Path:
    if not (reports := station.workspace.reports.all(examination)):
        raise EvmError(f"Examination {examination} has no report yet. Wait until it is written.")
    return reports[-1].folder
