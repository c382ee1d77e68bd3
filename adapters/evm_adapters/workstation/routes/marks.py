"""An examination's marks, and their export as truth."""

import json
from pathlib import Path
from typing import Any

from fastapi import APIRouter, HTTPException, Response

from evm_adapters.workspace import Workspace
from evm_adapters.workstation.pictures import nearest_key_frame
from evm_adapters.workstation.station import By, Here, Opened
from evm_adapters.workstation.truth import truth_archive
from evm_platform.baseline import Baseline
from evm_platform.errors import EvmError
from evm_platform.files import atomic_file
from evm_platform.identity import Record
from evm_platform.sites import Mark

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
    return _labels(station.workspace, stored.id).model_dump() | {"earlier_sites": earlier_sites}


@router.put("/marks")
def change(stored: Opened, change: Change, station: Here, by: By) -> Labels:
    workspace, baseline, before, after = station.workspace, station.baseline(stored.id), change.before, change.after
    for mark in set(after.marks) - set(before.marks):
        _check_on_tissue(baseline, mark)
    if len({(mark.tracking_uid or mark.site, mark.frame) for mark in after.marks}) < len(after.marks):
        raise EvmError("A site can be at only one point of a frame. Give each its own name.")
    for frame in after.empty_frames:
        baseline.examination.find(frame)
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


def _check_on_tissue(baseline: Baseline, mark: Mark) -> None:
    """The mark job would refuse it too, but only after the user has moved on."""
    frame = nearest_key_frame(baseline, mark.frame or 0)
    if mark.x is not None and mark.y is not None and not frame.picture().contains(frame.from_frame((mark.x, mark.y))):
        raise EvmError("That point is not on the tissue. Mark inside the endoscope's picture.")
