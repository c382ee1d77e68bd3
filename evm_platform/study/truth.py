"""What is known to be in an examination, independently of any method."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from evm_platform.base.errors import EvmError
from evm_platform.base.tables import Row, read_table
from evm_platform.examination.picture import Point

YES, NO = {"1", "1.0", "1,0", "true", "yes", ""}, {"0", "0.0", "0,0", "false", "no"}


@dataclass(frozen=True)
class Target:
    """A site in view. A marker within the radius of its point is right; with no point, only the scene is known."""

    point: Point | None
    radius: float = 0.0
    required: bool = True
    """Whether missing it counts against recall."""


Truth = Mapping[tuple[int, str], Target]
"""By frame and site. A site without an entry is not in view."""


def read_truth(path: Path) -> Truth:
    """From the columns frame, site, x, y, radius and required."""
    truth = {}
    for row in read_table(path, ["frame", "site", "x", "y", "radius"]):
        frame, site = _frame(row), row.text("site")
        if not site:
            raise row.error("the site has no name.")
        if (frame, site) in truth:
            raise row.error(f"'{site}' is in frame {frame} twice. Remove one row.")
        truth[frame, site] = _target(row)
    return truth


def read_labelled_frames(path: Path) -> frozenset[int]:
    if not (frames := frozenset(map(_frame, read_table(path, ["frame"])))):
        raise EvmError(f"{path} lists no frame. List the frames that were labelled, or remove the file.")
    return frames


def read_quality(path: Path) -> dict[int, bool]:
    """Whether each labelled frame is informative. Any label but "informative" names a fault."""
    labels = {_frame(row): _informative(row) for row in read_table(path, ["frame", "label"]) if row.text("label")}
    if not any(labels.values()):
        raise EvmError(f"{path} labels no frame as informative. Write that word for the clear frames.")
    return labels


def _informative(row: Row) -> bool:
    label = row.text("label").lower()
    if label != "informative" and (label in YES | NO or label.startswith("inf")):
        raise row.error(f"label is '{label}'. Write informative, or name the fault, such as blur.")
    return label == "informative"


def _frame(row: Row) -> int:
    frame = row.whole("frame")
    if frame is None or frame < 1:
        raise row.error("frame must be a number from 1.")
    return frame


def _target(row: Row) -> Target:
    x, y, radius, required = row.number("x"), row.number("y"), row.number("radius"), row.text("required").lower()
    if required not in YES | NO:
        raise row.error(f"required is '{row.text('required')}'. Write 1 or 0.")
    if x is None and y is None:
        return Target(None, required=required in YES)
    if x is None or y is None or radius is None or radius <= 0:
        raise row.error("give x, y and a radius above 0, or none of them.")
    return Target((x, y), radius, required in YES)
