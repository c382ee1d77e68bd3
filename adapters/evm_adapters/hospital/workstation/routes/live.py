"""Starting, watching, marking and ending the live examination."""

from typing import Annotated

from fastapi import APIRouter, WebSocket
from pydantic import Field

from evm_adapters.hospital.workspace.corrections.filing import with_accession
from evm_adapters.hospital.workstation.access import ENDOSCOPIST, READER, allow
from evm_adapters.hospital.workstation.identities import Who
from evm_adapters.hospital.workstation.live_sites import SiteFacts, site_facts
from evm_adapters.hospital.workstation.pictures import PictureResponse, field_response, site_response
from evm_adapters.hospital.workstation.session import LiveSession
from evm_adapters.hospital.workstation.station import Body, By, Here, Station
from evm_adapters.hospital.workstation.stream import stream
from evm_adapters.sources.live.devices import list_devices
from evm_platform.base.errors import EvmError
from evm_platform.base.records import Record
from evm_platform.examination import open_examination
from evm_platform.examination.identity import Identity, Patient, same_patient
from evm_platform.pipeline.mark.marks import Mark

router = APIRouter(prefix="/live")


class Feed(Record):
    name: str
    device: bool


class LiveView(Record):
    examination: int
    record: int
    patient: Patient | None
    accession: str | None
    sites: list[SiteFacts]
    not_looked_for: list[str]


class Undone(Record):
    site: str


class Ended(Record):
    examination: int | None


class Start(Who):
    accession: str = ""
    feed: str
    size: Annotated[str, Field(pattern=r"^(\d+x\d+)?$")] = ""
    rate: Annotated[str, Field(pattern=r"^\d*$")] = ""
    scheduled: Identity | None = None
    """The chosen entry of the worklist."""


class Aim(Body):
    frame: int
    x: float
    y: float


@router.get("/feeds")
@allow(ENDOSCOPIST)
def feeds(station: Here) -> list[Feed]:
    """Locations stay on the server, since a camera's may hold its password."""
    return [Feed(name=name, device=name not in station.settings.feeds) for name in _locations(station)]


@router.post("")
@allow(ENDOSCOPIST)
def start(request: Start, station: Here, by: By) -> LiveView:
    workspace = station.workspace
    feed = open_examination(_location(station, request), workspace.host)
    if request.scheduled and feed.identity.patient:
        same_patient(feed.identity, request.scheduled)
    known = request.scheduled or feed.identity
    if known.patient:
        request.check_chosen(workspace, known.patient)
    identity = with_accession(request.naming(workspace, known), request.accession)
    station.start_live(lambda: LiveSession(workspace, feed, identity, request.patient, by))
    session = station.running()
    request.tell_apart(workspace, session.examination, by)
    for used in session.sought_baseline.inputs.numberings if session.sought_baseline else []:
        station.note_read(by, used)
    return describe(station, by)


@router.get("")
@allow(READER)
def describe(station: Here, by: By) -> LiveView:
    session = station.running()
    station.note_read(by, session.examination)
    study = session.identity.study
    return LiveView(
        examination=session.examination,
        record=station.workspace.examinations.get(session.examination).patient,
        patient=session.identity.patient,
        accession=study.accession if study else None,
        sites=site_facts(session.sought_baseline.baseline, session.numbers) if session.sought_baseline else [],
        not_looked_for=[name for name in session.names if name not in session.looked_for],
    )


@router.get("/{examination}/views/{index}")
@allow(READER)
def earlier_view(examination: int, index: int, station: Here, view: int | None = None) -> PictureResponse:
    session = station.running(examination)
    if session.sought_baseline is None or not 0 <= index < len(session.looked_for):
        raise EvmError("There is no such site. Reload the page.")
    return site_response(session.sought_baseline.baseline, session.looked_for[index], view)


@router.get("/{examination}/approach/{frame}")
@allow(READER)
def approach(examination: int, frame: int, station: Here) -> PictureResponse:
    return field_response(station.running(examination).earlier_frame(frame))


@router.post("/{examination}/marks")
@allow(ENDOSCOPIST)
def mark(examination: int, aim: Aim, station: Here, by: By) -> Mark:
    return station.running(examination).mark(aim.frame, (aim.x, aim.y), by)


@router.post("/{examination}/marks/undo")
@allow(ENDOSCOPIST)
def undo_mark(examination: int, station: Here, by: By) -> Undone:
    return Undone(site=station.running(examination).marks.undo(by))


@router.post("/{examination}/end")
@allow(ENDOSCOPIST)
def end(examination: int, station: Here, by: By) -> Ended:
    return Ended(examination=station.end_live(examination, by))


@router.websocket("/{examination}/frames")
@allow(READER)
async def frames(socket: WebSocket, examination: int, station: Here) -> None:
    """The path names the examination, so that a page left open never shows the next patient as the last one."""
    await socket.accept("bearer")
    if (session := station.live) and session.examination == examination:
        await stream(socket, session)
    else:
        await socket.send_json({"ended": True, "examination": None})
        await socket.close()


def _locations(station: Station) -> dict[str, str]:
    """All that a browser may choose from. It cannot name a location of its own."""
    return station.settings.feeds | {f"{device.name} ({device.location})": device.location for device in list_devices()}


def _location(station: Station, request: Start) -> str:
    if request.feed in station.settings.feeds:
        return station.settings.feeds[request.feed]
    if (device := _locations(station).get(request.feed)) is None:
        raise EvmError("That feed is not there any more. Check its cable, and reload the page.")
    settings = "&".join(f"{key}={value}" for key, value in (("size", request.size), ("rate", request.rate)) if value)
    return f"{device}?{settings}" if settings else device
