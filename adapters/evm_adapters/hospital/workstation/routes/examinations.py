"""Listing, adding and identifying examinations, and their pictures."""

from typing import Any

from fastapi import APIRouter

from evm_adapters.hospital.workspace.adding import add_examination
from evm_adapters.hospital.workstation.identities import Typed
from evm_adapters.hospital.workstation.pictures import (
    PictureResponse,
    cut_like,
    field_response,
    nearest_key_frame,
    pack_frame,
)
from evm_adapters.hospital.workstation.station import By, Here, Opened
from evm_adapters.hospital.workstation.summaries import brief, by_patient, count_sites, matches, summary
from evm_adapters.hospital.workstation.uploads import Upload
from evm_platform.examination import open_examination
from evm_platform.examination.identity import Identity

PATIENTS_SHOWN = 20

router = APIRouter()


@router.get("/station")
def about(station: Here) -> dict[str, Any]:
    return {
        "pacs": list(station.workspace.configuration.pacs),
        "max_upload_mb": station.settings.max_upload_mb,
        "live": station.live is not None,
    }


@router.get("/examinations")
def latest(station: Here, by: By, search: str = "") -> dict[str, Any]:
    station.note_read(by, None)
    groups = by_patient(station.workspace.examinations.all()[::-1])
    found = [group for group in groups if any(matches(stored, search) for stored in group)]
    patients = [[summary(station.workspace, stored) for stored in group] for group in found[:PATIENTS_SHOWN]]
    return {"patients": patients, "more": len(found) - len(patients)}


@router.get("/baselines")
def baselines(station: Here, by: By, patient_id: str = "") -> list[dict[str, Any]]:
    """A patient's examinations that have sites to look for, newest first. Without an ID, the anonymous ones."""
    workspace, found = station.workspace, []
    station.note_read(by, None)
    if patient_id:
        candidates = workspace.examinations.of_patient(Identity().with_patient_id(patient_id))
    else:
        candidates = [each for each in workspace.examinations.all() if each.identity.patient is None]
    for stored in reversed(candidates):
        sites, linked = count_sites(workspace, stored), workspace.baselines.link(stored.id) is not None
        if sites or linked:
            found.append(brief(stored) | {"sites": sites, "linked": linked})
    return found


@router.post("/examinations/upload")
def add(file: Upload, station: Here, by: By, patient_id: str = "", accession: str = "") -> int:
    workspace, typed = station.workspace, Typed(patient_id=patient_id, accession=accession)
    identity = typed.added_to(open_examination(file, workspace.host).identity, workspace.configuration)
    return add_examination(workspace, file, by, identity)


@router.get("/examinations/{examination}")
def details(stored: Opened, station: Here) -> dict[str, Any]:
    return summary(station.workspace, stored)


@router.post("/examinations/{examination}/identity")
def identify(stored: Opened, typed: Typed, station: Here, by: By) -> None:
    identity = typed.added_to(stored.identity, station.workspace.configuration)
    station.workspace.examinations.identify(stored.id, identity, by)


@router.post("/examinations/{examination}/retry")
def retry(stored: Opened, station: Here, by: By) -> None:
    station.workspace.audit.record(by, "asked to retry", stored.id)
    station.workspace.jobs.retry(stored.id)


@router.get("/examinations/{examination}/frames/{number}")
def frame(stored: Opened, number: int, station: Here) -> PictureResponse:
    seconds, pixels = station.reader(stored.id).read(number)
    return PictureResponse(pack_frame(pixels, number, time=seconds))


@router.get("/examinations/{examination}/fields/{number}")
def field(stored: Opened, number: int, station: Here) -> PictureResponse:
    """A frame without the device's text."""
    baseline = station.baseline(stored.id)
    if number in baseline.key_frames:
        return field_response(baseline.key_frames[number])
    _, pixels = station.reader(stored.id).read(number)
    return field_response(cut_like(nearest_key_frame(baseline, number), pixels, number))
