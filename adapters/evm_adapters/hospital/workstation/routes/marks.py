"""An examination's marks, and their export as truth."""

from collections import defaultdict
from contextlib import suppress

from fastapi import APIRouter, HTTPException, Response

from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.record.stored import StoredExamination
from evm_adapters.hospital.workstation.access import ENDOSCOPIST, READER, allow
from evm_adapters.hospital.workstation.pictures import nearest_key_frame
from evm_adapters.hospital.workstation.station import Body, By, Here, Opened, Station
from evm_adapters.hospital.workstation.truth import truth_archive
from evm_platform.base.errors import EvmError, UnreadableError
from evm_platform.base.records import Record
from evm_platform.baseline.model import Baseline
from evm_platform.baseline.sites import Findability
from evm_platform.details.wording import in_words
from evm_platform.examination.field import FieldCutter
from evm_platform.examination.frames import Frame, Moment
from evm_platform.examination.picture import Point
from evm_platform.pipeline.mark.marks import Mark

router = APIRouter(prefix="/examinations/{examination}")


class Labels(Record):
    marks: list[Mark]
    empty_frames: list[int]
    """Frames that someone has found to show no site. Only truth needs them."""


class MarksView(Record):
    labels: Labels
    frames: int
    next_name: str
    """For a new site."""
    numbers: dict[str, int]
    """By tracking UID, as are the details and the findability."""
    open_sites: list[str]
    details: dict[str, list[dict[str, str]]]
    findability: dict[str, Findability | None]


class Change(Body):
    before: Labels
    after: Labels


@router.get("/marks")
@allow(READER)
def read(stored: Opened, station: Here) -> MarksView:
    workspace = station.workspace
    sites, details = workspace.sites.of_patient(stored.patient), defaultdict(list)
    for finding in workspace.findings.of_examination(stored.id):
        details[finding.uid].append(in_words(finding.details))
    return MarksView(
        labels=_labels(workspace, stored.id),
        frames=station.reader(stored.id).frames,
        next_name=workspace.sites.next_name(stored.patient),
        numbers={site.uid: site.number for site in sites},
        open_sites=[site.name for site in sites if site.is_open_in(stored.id)],
        details={uid: found for uid, found in details.items() if uid},
        findability=_findability(station, stored),
    )


@router.put("/marks")
@allow(ENDOSCOPIST)
def change(stored: Opened, change: Change, station: Here, by: By) -> Labels:
    workspace, before, after = station.workspace, change.before, change.after
    reader = station.reader(stored.id)
    # Only what is new, so that a mark beyond the end of a cut recording holds nothing up.
    for frame in _frames(after) - _frames(before):
        reader.check(frame)
    for number, point in _points(after) - _points(before):
        _check_on_tissue(station, stored, number, point)
    with workspace.database.transaction():
        if _labels(workspace, stored.id) != before:
            raise HTTPException(409, "The marks had been changed elsewhere, and are now shown as they are. Try again.")
        if after.marks != before.marks:
            workspace.marks.set(stored.id, after.marks, by)
        if after.empty_frames != before.empty_frames:
            workspace.marks.set_empty_frames(stored.id, after.empty_frames, by)
        return _labels(workspace, stored.id)


@router.get("/truth")
@allow(READER)
def truth(stored: Opened, station: Here, by: By) -> Response:
    workspace, labels = station.workspace, _labels(station.workspace, stored.id)
    if not (labels.marks or labels.empty_frames):
        raise EvmError("There is nothing to export. Mark a site first.")
    workspace.audit.record(by, "exported marks", stored.id)
    earlier = _marked_before(workspace, stored)
    archive = truth_archive(station.baseline(stored.id), labels.marks, labels.empty_frames, earlier)
    return Response(archive, media_type="application/zip")


def _marked_before(workspace: Workspace, stored: StoredExamination) -> dict[int, set[str]]:
    """The names of the sites that each earlier examination has marks of, oldest first."""
    earlier = [each.id for each in workspace.examinations.of_patient(stored.patient) if each.order < stored.order]
    return {number: sites for number in earlier if (sites := {mark.site for mark in workspace.marks.get(number)})}


def _labels(workspace: Workspace, examination: int) -> Labels:
    return Labels(marks=workspace.marks.get(examination), empty_frames=workspace.marks.empty_frames(examination))


def _findability(station: Station, stored: StoredExamination) -> dict[str, Findability | None]:
    """By tracking UID. Nothing while the baseline is behind the marks."""
    if any(job.kind in ("index", "mark") for job in stored.jobs) or not (baseline := _sound_baseline(station, stored)):
        return {}
    return {site.tracking_uid: site.findability for site in baseline.sites}


def _sound_baseline(station: Station, stored: StoredExamination) -> Baseline | None:
    """Marking goes on while one is made, or made again."""
    with suppress(UnreadableError):
        return station.baseline(stored.id) if stored.indexed and not stored.damaged else None
    return None


def _frames(labels: Labels) -> set[int]:
    return {*labels.empty_frames, *(mark.frame or 0 for mark in labels.marks)}


def _points(labels: Labels) -> set[tuple[int, Point]]:
    return {(m.frame, (m.x, m.y)) for m in labels.marks if m.frame and m.x is not None and m.y is not None}


def _check_on_tissue(station: Station, stored: StoredExamination, number: int, point: Point) -> None:
    """The mark job would refuse it too, but only after the user has moved on."""
    if baseline := _sound_baseline(station, stored):
        picture = nearest_key_frame(baseline, number).picture()
    else:
        picture = FieldCutter().cut(Frame(Moment(), station.reader(stored.id).read(number)[1]))
    if not picture.contains(picture.placement.from_frame(point)):
        raise EvmError("That point is not on the tissue. Mark inside the endoscope's picture.")
