"""A baseline's key frames as a locator sees them."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from evm_platform.baseline.contents import Contents
from evm_platform.baseline.key_frames import KeyFrame
from evm_platform.baseline.sites import Spot
from evm_platform.examination.picture import Picture
from evm_platform.stages.sightings import View


def view_of(frame: KeyFrame, spots: Mapping[str, Spot], turn: float = 0, marked: Collection[str] = ()) -> View:
    points = {name: spot.point and frame.from_frame(spot.point, turn) for name, spot in spots.items()}
    return View(frame.picture(turn), points, turn, marked)


def spots_by_frame(baseline: Contents) -> dict[int, dict[str, Spot]]:
    """For each key frame that holds sites, in order, the spot of each by name."""
    spots: dict[int, dict[str, Spot]] = {}
    for site in baseline.sites:
        for spot in site.views:
            spots.setdefault(spot.frame, {})[site.name] = spot
    return dict(sorted(spots.items()))


def site_views(baseline: Contents) -> list[View]:
    """Every key frame that holds sites, unturned. No picture is decoded until it is needed."""
    marks = {(spot.frame, site.name) for site in baseline.sites for spot in site.marks}
    return [
        view_of(baseline.key_frames[number], spots, marked=[name for name in spots if (number, name) in marks])
        for number, spots in spots_by_frame(baseline).items()
    ]


def informative_frames(baseline: Contents) -> list[int]:
    """The numbers of the key frames that show tissue clearly."""
    return [number for number in baseline.key_frames if baseline.frames.informative[number - 1]]


class FleetingPlaces(Sequence[Picture]):
    """The places, each decoded anew whenever it is taken: a long examination's would not all fit in memory."""

    def __init__(self, baseline: Contents) -> None:
        self._frames = [baseline.key_frames[number] for number in informative_frames(baseline)]

    def __len__(self) -> int:
        return len(self._frames)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [frame.picture() for frame in self._frames[index]]
        return self._frames[index].picture()


def places(baseline: Contents) -> list[Picture]:
    return [baseline.key_frames[number].picture() for number in informative_frames(baseline)]
