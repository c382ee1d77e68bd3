"""An examination's marks, and their export as truth."""

import json
from pathlib import Path
from typing import Any

from fastapi import APIRouter, HTTPException, Response

from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.examinations import StoredExamination
from evm_adapters.hospital.workstation.pictures import nearest_key_frame
from evm_adapters.hospital.workstation.station import By, Here, Opened, Station
from evm_adapters.hospital.workstation.truth import truth_archive
from evm_platform.base.errors import EvmError
from evm_platform.base.files import atomic_file
from evm_platform.base.records import Record
from evm_platform.examination.field import FieldCutter
from evm_platform.examination.frames import Frame, Moment
from evm_platform.examination.picture import Point
from evm_platform.pipeline.mark.marks import Mark

router = APIRouter(prefix="/examinations/{examination}")


class Labels(Record):
    marks: list[Mark]
    empty_frames: list[int]
    """Frames that someone has found to show no site. Only truth needs them."""


class Change(Record):
    before: Labels
    after: Labels


@router.get("/marks")
def read(stored: Opened, station: Here) -> dict[str, Any]:
    run = station.workspace.runs.get(stored.id)
    earlier_sites = [site.name for site in run.result.sites] if run else []
    labels = _labels(station.workspace, stored.id)
    return {"labels": labels, "frames": station.reader(stored.id).frames, "earlier_sites": earlier_sites}


@router.put("/marks")
def change(stored: Opened, change: Change, station: Here, by: By) -> Labels:
    workspace, before, after = station.workspace, change.before, change.after
    reader = station.reader(stored.id)
    for frame in (*after.empty_frames, *(mark.frame or 0 for mark in after.marks)):
        reader.check(frame)
    for number, point in _points(after) - _points(before):
        _check_on_tissue(station, stored, number, point)
    with workspace.database.transaction():
        if _labels(workspace, stored.id) != before:
            raise HTTPException(409, "The marks have been changed elsewhere. Reload the page to see them.")
        if after.marks != before.marks:
            workspace.marks.set(stored.id, after.marks, by)
        if after.empty_frames != before.empty_frames:
            workspace.audit.record(by, "labelled frames as empty", stored.id, frames=after.empty_frames)
            with atomic_file(_empty_frames_path(workspace, stored.id)) as file:
                file.write(json.dumps(after.empty_frames).encode())
        return _labels(workspace, stored.id)


@router.get("/truth")
def truth(stored: Opened, station: Here, by: By) -> Response:
    labels = _labels(station.workspace, stored.id)
    if not (labels.marks or labels.empty_frames):
        raise EvmError("There is nothing to export. Mark a site first.")
    station.workspace.audit.record(by, "exported marks", stored.id)
    archive = truth_archive(station.baseline(stored.id), labels.marks, labels.empty_frames)
    return Response(archive, media_type="application/zip")


def _labels(workspace: Workspace, examination: int) -> Labels:
    path = _empty_frames_path(workspace, examination)
    empty_frames = json.loads(path.read_bytes()) if path.exists() else []
    return Labels(marks=workspace.marks.get(examination), empty_frames=empty_frames)


def _empty_frames_path(workspace: Workspace, examination: int) -> Path:
    return workspace.examinations.folder(examination) / "workstation" / "empty-frames.json"


def _points(labels: Labels) -> set[tuple[int, Point]]:
    return {(m.frame, (m.x, m.y)) for m in labels.marks if m.frame and m.x is not None and m.y is not None}


def _check_on_tissue(station: Station, stored: StoredExamination, number: int, point: Point) -> None:
    """The mark job would refuse it too, but only after the user has moved on."""
    if stored.indexed:
        picture = nearest_key_frame(station.baseline(stored.id), number).picture()
    else:
        picture = FieldCutter().cut(Frame(Moment(), station.reader(stored.id).read(number)[1]))
    if not picture.contains(picture.placement.from_frame(point)):
        raise EvmError("That point is not on the tissue. Mark inside the endoscope's picture.")
