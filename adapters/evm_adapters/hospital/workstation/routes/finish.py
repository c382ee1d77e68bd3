"""An examination's runs, and the verdicts on their visits."""

from typing import Annotated

from fastapi import APIRouter, Depends
from pydantic import FiniteFloat

from evm_adapters.hospital.workspace.computed.overlay import as_named_now
from evm_adapters.hospital.workspace.computed.runs import StoredRun
from evm_adapters.hospital.workstation.access import ADMINISTRATOR, ENDOSCOPIST, READER, SignedIn, allow
from evm_adapters.hospital.workstation.pictures import PictureResponse, field_response, site_response
from evm_adapters.hospital.workstation.station import Body, By, Here, Opened
from evm_adapters.reporters.common import verdicts
from evm_platform.base.errors import EvmError
from evm_platform.base.records import Record
from evm_platform.examination.clips import ExaminationInfo
from evm_platform.pipeline.retarget.results import CandidateFrame, SiteResult, Visit

router = APIRouter(prefix="/examinations/{examination}")


class RunVersion(Record):
    id: int
    created: float
    live: bool


class Wording(Record):
    title: str
    style: str
    meaning: str


class ShownVisit(Visit):
    file: str | None
    """A still goes by its file's name."""
    result: Wording
    to_check: bool
    """It was accepted before an earlier point of its site was moved."""


class ShownCandidate(CandidateFrame):
    file: str | None


class ShownSite(Record):
    name: str
    number: int
    tracking_uid: str
    result: Wording
    visits: list[ShownVisit]
    has_point: bool
    reason: str | None
    likeliest: list[ShownCandidate]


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
def versions(stored: Opened, station: Here) -> list[RunVersion]:
    """Oldest first."""
    runs = station.workspace.runs.all(stored.id)
    return [RunVersion(id=run.id, created=run.found.created.timestamp(), live=run.live) for run in runs]


@router.get("/runs/{run}")
@allow(READER)
def sites(stored: Opened, run: Version, station: Here) -> list[ShownSite]:
    info = station.workspace.examinations.as_people_know_it(stored, run.result.examination)
    with_point, looked_for = station.workspace.sites.with_a_point(stored.patient), run.looked_for
    doubted = station.workspace.verdicts.to_check(stored.id)
    to_check = {(each.uid, each.visit.best_frame) for each in run.record.verdicts[stored.id] if each.id in doubted}
    return [
        ShownSite(
            name=site.name,
            number=run.result.number_of(site),
            tracking_uid=site.tracking_uid,
            result=_wording(verdicts.of_result(site, site.tracking_uid in looked_for)),
            visits=[
                ShownVisit(
                    **dict(visit),
                    file=_file(info, visit.best_frame),
                    result=_wording(verdicts.of_visit(visit)),
                    to_check=(site.tracking_uid, visit.best_frame) in to_check,
                )
                for visit in site.visits
            ],
            has_point=site.tracking_uid in with_point,
            reason=site.not_seen.reason if site.not_seen else None,
            likeliest=[ShownCandidate(**dict(each), file=_file(info, each.frame)) for each in _likeliest(site)],
        )
        for site in run.result.sites
    ]


@router.get("/runs/{run}/sites/{uid}/then")
@allow(READER)
def earlier_view(run: Version, uid: str, station: Here, view: int | None = None) -> PictureResponse:
    """From the baseline as it was for the run, whatever has been marked since."""
    baseline, _ = as_named_now(run.record, [uid], station.run_baseline(run.folder), [])
    return site_response(baseline, _site(run, uid).name, view)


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


class Decision(Body):
    accepted: bool | None = None
    point: tuple[FiniteFloat, FiniteFloat] | None = None
    """It goes with one of the likeliest frames, and is in pixels of the picture that `current_view` gives."""
    before: bool | None = None
    """The verdict that the reviewer saw. It is checked if it is given."""


@router.put("/sites/{uid}/visits/{frame}")
@allow(ENDOSCOPIST)
def decide(stored: Opened, uid: str, frame: int, decision: Decision, station: Here, by: By, person: SignedIn) -> None:
    reviews, visit = station.workspace.reviews, (stored.id, uid, frame)
    with station.workspace.database.transaction():
        if "before" in decision.model_fields_set:
            reviews.check_unchanged(*visit, decision.before, decision.accepted)
        reviews.decide(*visit, decision.accepted, by, person.name if person else "", decision.point)


def _site(run: StoredRun, uid: str) -> SiteResult:
    if (site := next((each for each in run.result.sites if each.tracking_uid == uid), None)) is None:
        raise EvmError("There is no such site any more. Reload the page.")
    return site


def _wording(verdict: verdicts.Verdict) -> Wording:
    return Wording(**verdict._asdict())


def _likeliest(site: SiteResult) -> list[CandidateFrame]:
    return site.not_seen.likeliest if site.not_seen else []


def _file(info: ExaminationInfo, frame: int) -> str | None:
    """A verdict may lie in pictures that came after an older run."""
    clip = info.clips[info.find(frame)[0]] if frame <= info.frames else None
    return clip.name if clip and clip.still else None
