"""Whether marks fit their examination."""

from collections.abc import Collection, Sequence

import cv2
import numpy as np

from evm_platform.base.errors import EvmError, suggest
from evm_platform.examination.clips import ExaminationInfo
from evm_platform.examination.picture import Picture, Point
from evm_platform.pipeline.mark.marks import Mark
from evm_platform.pipeline.mark.tracking_uids import check_sites

EDGE_TOLERANCE = 16
"""Picture pixels by which a mark may miss the field, whose edge is trimmed."""


def numbered_marks(marks: Sequence[Mark], examination: ExaminationInfo, times: np.ndarray) -> list[Mark]:
    """The marks, each with its frame. `times` holds the seconds of every frame."""
    numbered = [mark.model_copy(update={"frame": _frame_of(mark, examination, times)}) for mark in marks]
    check_sites(numbered)
    return numbered


def check_known(marks: Sequence[Mark], names: Collection[str]) -> None:
    """A first run marks only the earlier examination's sites."""
    if strangers := sorted({mark.site for mark in marks} - set(names)):
        raise EvmError(f"The earlier examination has no site '{strangers[0]}'. {suggest(strangers[0], names)}")


def check_in_field(examination: ExaminationInfo, site: str, point: Point | None, picture: Picture) -> None:
    if point and not is_in_field(examination, point, picture):
        (x, y), clip = point, examination.clips[picture.moment.clip]
        raise EvmError(
            f"'{site}' is marked at ({x:g}, {y:g}) in frame {picture.moment.number}, outside the part of the "
            f"{clip.width} x {clip.height} picture that shows tissue. Give pixels of the full frame, from its top left."
        )


def is_in_field(examination: ExaminationInfo, point: Point, picture: Picture) -> bool:
    (x, y), clip = point, examination.clips[picture.moment.clip]
    field = cv2.findNonZero(picture.mask.view(np.uint8))
    if field is None or not (0 <= x < clip.width and 0 <= y < clip.height):
        return False
    depth = cv2.pointPolygonTest(cv2.convexHull(field), picture.placement.from_frame(point), measureDist=True)
    return depth >= -EDGE_TOLERANCE


def _frame_of(mark: Mark, examination: ExaminationInfo, times: np.ndarray) -> int:
    if mark.frame is not None:
        if mark.frame > len(times):
            raise EvmError(f"'{mark.site}' is marked in frame {mark.frame}, past the last one ({len(times)}).")
        return mark.frame
    assert mark.time is not None
    if examination.stills_fps is None and any(clip.still for clip in examination.clips):
        raise EvmError(f"'{mark.site}' is marked by time, but stills have none. Give its frame.")
    if mark.time > times[-1] + 1 / examination.clips[-1].fps:
        raise EvmError(
            f"'{mark.site}' is marked at {mark.time:g} s, past the end ({times[-1]:.1f} s). "
            "Times are seconds, mm:ss or hh:mm:ss."
        )
    return int(np.abs(times - mark.time).argmin()) + 1
