"""Searches of the atlas, and each site's endomicroscopy clip."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Body, Query
from fastapi.responses import FileResponse

from evm_adapters.hospital.workspace.record.stored import StoredExamination
from evm_adapters.hospital.workstation.access import ENDOSCOPIST, READER, allow
from evm_adapters.hospital.workstation.station import By, Here, Opened, Station
from evm_adapters.hospital.workstation.uploads import Upload
from evm_platform.base.records import Record
from evm_platform.examination import open_examination

CLIP = "/examinations/{examination}/clips/{uid}"

FieldOfView = Annotated[float | None, Query(gt=0, allow_inf_nan=False)]

router = APIRouter()


class Contents(Record):
    images: int
    labels: list[str]
    field_of_view: float


class Found(Record):
    page: str


class SiteClip(Record):
    tracking_uid: str
    name: str
    clip: str | None
    field_of_view: float | None


@router.get("/atlas")
@allow(READER)
def contents(station: Here) -> Contents | None:
    if station.settings.atlas is None:
        return None
    atlas = station.atlas.loaded()
    return Contents(images=len(atlas.examples), labels=atlas.labels, field_of_view=atlas.method.images.field_of_view)


@router.post("/atlas/upload")
@allow(READER)
def search_file(file: Upload, station: Here, by: By, field_of_view: FieldOfView = None) -> Found:
    station.workspace.audit.record(by, "searched the atlas")
    return Found(page=station.atlas.page(file, field_of_view))


@router.post("/examinations/{examination}/atlas/upload")
@allow(READER)
def search_file_of_patient(
    stored: Opened, file: Upload, station: Here, by: By, field_of_view: FieldOfView = None
) -> Found:
    """A search keeps nothing."""
    station.workspace.clips.check_patient(stored.id, open_examination(file, station.workspace.host).identity)
    station.workspace.audit.record(by, "searched the atlas", stored.id)
    return _page(station, stored, file, field_of_view)


@router.get("/examinations/{examination}/clips")
@allow(READER)
def sites(stored: Opened, station: Here) -> list[SiteClip]:
    """Those that are known in this examination, or that keep a clip from it."""
    record, _ = station.workspace.records.with_examination(stored.id)
    clips = {clip.own_uid: clip for clip in record.clips[stored.id]}
    return [
        SiteClip(
            tracking_uid=site.uid,
            name=f"{record.kept[site.uid].name} (was {site.name})" if site.joined_to else site.name,
            clip=_name(clips[site.uid].path) if site.uid in clips else None,
            field_of_view=clips[site.uid].field_of_view if site.uid in clips else None,
        )
        for site in record.every_site
        if site.uid in record.sites_in(stored.id) or site.uid in clips
    ]


@router.post(f"{CLIP}/upload")
@allow(ENDOSCOPIST)
def keep(stored: Opened, uid: str, file: Upload, station: Here, by: By, field_of_view: FieldOfView = None) -> str:
    return _name(station.workspace.clips.keep(stored.id, uid, file, by, field_of_view))


@router.put(f"{CLIP}/field-of-view")
@allow(ENDOSCOPIST)
def set_field_of_view(
    stored: Opened,
    uid: str,
    station: Here,
    by: By,
    field_of_view: Annotated[float | None, Body(embed=True, gt=0, allow_inf_nan=False)] = None,
) -> None:
    station.workspace.clips.set_field_of_view(stored.id, uid, field_of_view, by)


@router.post(f"{CLIP}/removal")
@allow(ENDOSCOPIST)
def remove(stored: Opened, uid: str, station: Here, by: By) -> None:
    station.workspace.clips.remove(stored.id, uid, by)


@router.get(CLIP)
@allow(READER)
def export(stored: Opened, uid: str, station: Here, by: By) -> FileResponse:
    clip = station.workspace.clips.get(stored.id, uid)
    station.workspace.audit.record(by, "exported a site's clip", stored.id, site=uid)
    return FileResponse(clip.path, media_type="application/octet-stream")


@router.post(f"{CLIP}/search")
@allow(READER)
def search_clip(stored: Opened, uid: str, station: Here, by: By) -> Found:
    """With the field of view that it keeps, so that the vote is the report's."""
    clip = station.workspace.clips.get(stored.id, uid)
    station.workspace.audit.record(by, "searched the atlas", stored.id, site=uid)
    return _page(station, stored, clip.path, clip.field_of_view)


def _page(station: Station, stored: StoredExamination, clip: Path, field_of_view: float | None) -> Found:
    patient = stored.identity.patient
    return Found(page=station.atlas.page(clip, field_of_view, patient.id if patient else None))


def _name(clip: Path) -> str:
    return f"clip{clip.suffix}"
