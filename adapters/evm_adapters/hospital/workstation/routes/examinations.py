"""Adding examinations, how their work stands, and their pictures."""

from typing import Annotated

from fastapi import APIRouter, Query

from evm_adapters.hospital.workspace.adding import add_examination
from evm_adapters.hospital.workspace.corrections.filing import typed_date, with_order
from evm_adapters.hospital.workstation.access import ADMINISTRATOR, ENDOSCOPIST, READER, allow
from evm_adapters.hospital.workstation.identities import Who
from evm_adapters.hospital.workstation.pictures import (
    PictureResponse,
    cut_like,
    field_response,
    nearest_key_frame,
    pack_frame,
)
from evm_adapters.hospital.workstation.station import By, Here, Opened
from evm_adapters.hospital.workstation.summaries import Summary, summaries
from evm_adapters.hospital.workstation.uploads import Upload
from evm_platform.base.errors import EvmError
from evm_platform.base.records import Record
from evm_platform.examination import open_examination
from evm_platform.examination.identity import Identity

MAX_NAME_LENGTH = 255

router = APIRouter()


class About(Record):
    pacs: list[str]
    max_upload_mb: int
    live: bool


class Adding(Who):
    file: str = ""
    """What people call it."""
    accession: str = ""
    date: str = ""


@router.get("/station")
@allow(READER)
def about(station: Here) -> About:
    return About(
        pacs=list(station.workspace.configuration.pacs),
        max_upload_mb=station.settings.max_upload_mb,
        live=station.live is not None,
    )


@router.post("/examinations/upload")
@allow(ENDOSCOPIST, ADMINISTRATOR)
def add(upload: Upload, wanted: Annotated[Adding, Query()], station: Here, by: By) -> int:
    workspace, when = station.workspace, typed_date(wanted.date) if wanted.date else None
    own = open_examination(upload, workspace.host).identity
    if own.patient and own.study and wanted.accession.strip() not in ("", own.study.accession):
        raise EvmError("The file names its own study. Add it without the accession number, and correct that after.")
    known = own if own.patient else Identity()
    identity = with_order(workspace.configuration, wanted.naming(workspace, known), wanted.accession)
    name = "".join(filter(str.isprintable, wanted.file))[:MAX_NAME_LENGTH]
    number = add_examination(workspace, upload, by, identity, patient=wanted.patient, when=when, name=name)
    wanted.tell_apart(workspace, number, by)
    return number


@router.get("/examinations/{examination}")
@allow(READER)
def details(stored: Opened, station: Here) -> Summary:
    workspace = station.workspace
    with workspace.database.snapshot():
        return summaries(workspace, [workspace.examinations.get(stored.id)])[0]


@router.post("/examinations/{examination}/retry")
@allow(ENDOSCOPIST, ADMINISTRATOR)
def retry(stored: Opened, station: Here, by: By) -> None:
    station.workspace.audit.record(by, "asked to retry", stored.id)
    station.workspace.jobs.retry(stored.id)


@router.get("/examinations/{examination}/frames/{number}")
@allow(READER)
def frame(stored: Opened, number: int, station: Here) -> PictureResponse:
    seconds, pixels = station.reader(stored.id).read(number)
    return PictureResponse(pack_frame(pixels, number, time=seconds))


@router.get("/examinations/{examination}/fields/{number}")
@allow(READER)
def field(stored: Opened, number: int, station: Here) -> PictureResponse:
    """A frame without the device's text."""
    baseline = station.baseline(stored.id)
    if number in baseline.key_frames:
        return field_response(baseline.key_frames[number])
    _, pixels = station.reader(stored.id).read(number)
    return field_response(cut_like(nearest_key_frame(baseline, number), pixels, number))


@router.get("/examinations/{examination}/sites/{uid}/entered/{number}")
@allow(READER)
def entered(stored: Opened, uid: str, number: int, station: Here) -> PictureResponse:
    """A site where a person has marked, accepted or linked it."""
    workspace = station.workspace
    place = next(
        (each for each in workspace.sites.attestations(stored.id) if (each.uid, each.frame) == (uid, number)), None
    )
    if place is None:
        raise EvmError("The site is not in that frame any more. Reload the page.")
    decided = next((each for each in workspace.verdicts.get(stored.id) if each.moment.number == number), None)
    picture = workspace.verdicts.picture(decided) if decided else station.marked_frames(stored.id).get(number)
    if picture is None:
        raise EvmError("That mark could not be used, so no picture of it is kept.")
    return field_response(picture, None if place.x is None or place.y is None else (place.x, place.y))
