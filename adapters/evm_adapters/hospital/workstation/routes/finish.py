"""An examination's runs, and the verdicts on their visits."""

from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Response
from pydantic import FiniteFloat

from evm_adapters.hospital.workspace.runs import StoredRun
from evm_adapters.hospital.workstation.access import ADMINISTRATOR, ENDOSCOPIST, READER, SignedIn, allow
from evm_adapters.hospital.workstation.pictures import PictureResponse, field_response, site_response
from evm_adapters.hospital.workstation.station import By, Here, Opened, Station
from evm_adapters.reporters.common import verdicts
from evm_platform.base.errors import EvmError
from evm_platform.examination.clips import ExaminationInfo
from evm_platform.pipeline.retarget.results import CandidateFrame, SiteResult, Visit

router = APIRouter(prefix="/examinations/{examination}")


def _version(stored: Opened, run: int, station: Here) -> StoredRun:
    if (found := next((each for each in station.workspace.runs.all(stored.id) if each.id == run), None)) is None:
        raise EvmError("That run is not there any more. Reload the page.")
    return found


Version = Annotated[StoredRun, Depends(_version)]


@router.post("/retarget")
@allow(ENDOSCOPIST, ADMINISTRATOR)
def retarget(stored: Opened, station: Here, by: By) -> None:
    station.workspace.runs.request(stored.id, by)


@router.get("/runs")
@allow(READER)
def versions(stored: Opened, station: Here) -> list[dict[str, Any]]:
    """Oldest first."""
    runs = station.workspace.runs.all(stored.id)
    return [{"id": run.id, "created": run.result.created.timestamp(), "live": run.live} for run in runs]


@router.get("/runs/{run}")
@allow(READER)
def sites(stored: Opened, run: Version, station: Here) -> list[dict[str, Any]]:
    info = station.workspace.examinations.as_people_know_it(stored, run.result.examination)
    with_point = station.workspace.sites.with_a_point(stored.patient)
    return [
        {
            "name": site.name,
            "tracking_uid": site.tracking_uid,
            "result": _result(site, run)._asdict(),
            "visits": [
                visit.model_dump() | _file(info, visit.best_frame) | {"result": verdicts.of_visit(visit)._asdict()}
                for visit in site.visits
            ],
            "has_point": site.tracking_uid in with_point,
            "reason": site.not_seen and site.not_seen.reason,
            "likeliest": [each.model_dump() | _file(info, each.frame) for each in _likeliest(site)],
        }
        for site in run.result.sites
    ]


@router.get("/runs/{run}/sites/{uid}/then")
@allow(READER)
def earlier_view(run: Version, uid: str, station: Here, view: int | None = None) -> PictureResponse:
    """From the baseline as it was for the run, whatever has been marked since."""
    return site_response(station.run_baseline(run.folder), _site(run, uid).name, view)


@router.get("/runs/{run}/sites/{uid}/now/{frame}")
@allow(READER)
def current_view(run: Version, uid: str, frame: int, station: Here) -> PictureResponse:
    site = _site(run, uid)
    places: dict[int, Visit | CandidateFrame] = {each.frame: each for each in _likeliest(site)}
    if (place := (places | {each.best_frame: each for each in site.visits}).get(frame)) is None:
        raise EvmError("There is no such visit any more. Reload the page.")
    point = None if place.x is None or place.y is None else (place.x, place.y)
    picture = station.workspace.runs.best_frames(run)[frame]
    return field_response(picture, point, place.radius, place.basis if isinstance(place, Visit) else "hunch")


@router.put("/sites/{uid}/visits/{frame}")
@allow(ENDOSCOPIST)
def decide(
    stored: Opened,
    uid: str,
    frame: int,
    station: Here,
    by: By,
    person: SignedIn,
    accepted: Annotated[bool | None, Body()] = None,
    point: Annotated[tuple[FiniteFloat, FiniteFloat] | None, Body()] = None,
) -> None:
    """`point` goes with one of the likeliest frames, and is in pixels of the picture that `current_view` gives."""
    station.workspace.verdicts.decide(stored.id, uid, frame, accepted, by, person.name if person else "", point)


@router.get("/runs/{run}/report.html")
@allow(READER)
def page(run: Version, station: Here) -> Response:
    """Empty if this run has no report."""
    folder = _report_folder(station, run)
    return Response((folder / "report.html").read_bytes() if folder else b"", media_type="text/html")


def _site(run: StoredRun, uid: str) -> SiteResult:
    if (site := next((each for each in run.result.sites if each.tracking_uid == uid), None)) is None:
        raise EvmError("There is no such site any more. Reload the page.")
    return site


def _result(site: SiteResult, run: StoredRun) -> verdicts.Verdict:
    return verdicts.of_result(site, looked_for=site.tracking_uid in run.inputs.looked_for)


def _likeliest(site: SiteResult) -> list[CandidateFrame]:
    return site.not_seen.likeliest if site.not_seen else []


def _file(info: ExaminationInfo, frame: int) -> dict[str, str | None]:
    """A still goes by its file's name. A verdict may lie in pictures that came after an older run."""
    clip = info.clips[info.find(frame)[0]] if frame <= info.frames else None
    return {"file": clip.name if clip and clip.still else None}


def _report_folder(station: Station, run: StoredRun) -> Path | None:
    reports = [each for each in station.workspace.reports.all(run.examination) if each.run == run.id]
    return reports[-1].folder if reports else None
