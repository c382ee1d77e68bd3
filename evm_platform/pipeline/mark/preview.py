"""Finds mistakes in marks before their examination is indexed, from a few of its frames."""

from collections.abc import Collection
from contextlib import suppress

import numpy as np

from evm_platform.examination.clips import Clip, ClipInfo, Examination, ExaminationInfo
from evm_platform.examination.field import FieldCutter
from evm_platform.examination.frames import Frame, Moment
from evm_platform.examination.identity import Identity
from evm_platform.examination.picture import Picture
from evm_platform.pipeline.mark.mark_checks import check_in_field, check_known, is_in_field, numbered_marks
from evm_platform.pipeline.mark.marked_frames import pictures_between
from evm_platform.pipeline.mark.marks import MarkReader


def preview_marks(
    read_marks: MarkReader, examination: Examination, identity: Identity, known: Collection[str] | None = None
) -> None:
    """Raise what marking would raise. `known` names the only sites that may be marked."""
    if examination.live:
        return
    clips = [_unread(clip) for clip in examination.clips]
    info = ExaminationInfo(location=examination.location, stills_fps=examination.stills_fps, clips=clips)
    if not all(clip.frames for clip in clips):
        return  # Reading it says what is wrong with it.
    marks = read_marks(info, identity)
    if known is not None:
        check_known(marks, known)
    times = _times(examination, info) if any(mark.frame is None for mark in marks) else np.zeros(info.frames)
    openings: dict[int, Picture] = {}
    for mark in numbered_marks(marks, info, times):
        if mark.frame is None or mark.x is None or mark.y is None:
            continue
        position, _ = info.find(mark.frame)
        if position not in openings:
            openings[position] = _opening(examination, info, position)
        # The field seldom moves, so only a mark outside its clip's first one is worth a search for its own frame.
        if not is_in_field(info, (mark.x, mark.y), openings[position]):
            for picture in pictures_between(examination, info, times, mark.frame, mark.frame):
                check_in_field(info, mark.site, (mark.x, mark.y), picture)


def _unread(clip: Clip) -> ClipInfo:
    """Without its size, which only a decoded frame shows."""
    return ClipInfo(
        name="",
        frames=clip.count(),
        width=0,
        height=0,
        fps=clip.fps,
        still=clip.still,
        sha256=clip.sha256(),
        dicom=clip.dicom,
    )


def _opening(examination: Examination, info: ExaminationInfo, position: int) -> Picture:
    """A clip's first picture. Its size is entered in `info`."""
    _, pixels = next(examination.clips[position].read())
    info.clips[position] = info.clips[position].model_copy(update={"width": pixels.width, "height": pixels.height})
    return FieldCutter().cut(Frame(Moment(clip=position), pixels))


def _times(examination: Examination, info: ExaminationInfo) -> np.ndarray:
    """Exact for each clip's last frame, and evenly spread before it."""
    times, start = [], 0.0
    for clip, known in zip(examination.clips, info.clips, strict=True):
        length = (known.frames - 1) / clip.fps
        if not clip.still:
            with suppress(StopIteration):
                length, _ = next(clip.read(known.frames))
        times.append(start + np.linspace(0, length, known.frames))
        start += length + 1 / examination.fps_of(clip)
    return np.concatenate(times)
