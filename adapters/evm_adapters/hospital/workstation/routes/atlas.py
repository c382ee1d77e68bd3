"""Searches of the atlas, and each site's endomicroscopy clip."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Query
from fastapi.responses import FileResponse

from evm_adapters.hospital.workstation.clips import SiteClips
from evm_adapters.hospital.workstation.station import By, Here, Opened
from evm_adapters.hospital.workstation.uploads import Upload

CLIP = "/examinations/{examination}/clips/{uid}"

router = APIRouter()


@router.get("/atlas")
def contents(station: Here) -> dict[str, Any] | None:
    if station.settings.atlas is None:
        return None
    atlas = station.atlas.loaded()
    return {"images": len(atlas.examples), "labels": atlas.labels}


@router.post("/atlas/upload")
def search_file(
    file: Upload, station: Here, by: By, field_of_view: Annotated[float | None, Query(gt=0)] = None
) -> dict[str, str]:
    station.workspace.audit.record(by, "searched the atlas")
    return {"page": station.atlas.page(file, field_of_view)}


@router.get("/examinations/{examination}/clips")
def sites(stored: Opened, station: Here) -> list[dict[str, Any]]:
    clips = SiteClips(station.workspace, stored)
    return [
        {"tracking_uid": uid, "name": name, "clip": clip and clip.name}
        for uid, name in clips.names.items()
        for clip in [clips.find(uid)]
    ]


@router.post(f"{CLIP}/upload")
def keep(stored: Opened, uid: str, file: Upload, station: Here, by: By) -> str:
    return SiteClips(station.workspace, stored).keep(uid, file, by).name


@router.get(CLIP)
def export(stored: Opened, uid: str, station: Here, by: By) -> FileResponse:
    clip = SiteClips(station.workspace, stored).get(uid)
    station.workspace.audit.record(by, "exported a site's clip", stored.id, site=uid)
    return FileResponse(clip, media_type="application/octet-stream")


@router.post(f"{CLIP}/search")
def search_clip(
    stored: Opened,
    uid: str,
    station: Here,
    by: By,
    field_of_view: Annotated[float | None, Body(embed=True, gt=0)] = None,
) -> dict[str, str]:
    clip, patient = SiteClips(station.workspace, stored).get(uid), stored.identity.patient
    station.workspace.audit.record(by, "searched the atlas", stored.id, site=uid)
    return {"page": station.atlas.page(clip, field_of_view, patient.id if patient else None)}
