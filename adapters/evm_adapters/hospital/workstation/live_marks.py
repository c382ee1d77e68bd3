"""Sites that are marked during the live examination: each on a clear frame, once, and followed while in view."""

import math
from collections import deque
from dataclasses import dataclass, replace
from threading import Condition

from evm_adapters.hospital.workspace import Workspace
from evm_platform.base.errors import EvmError
from evm_platform.examination.picture import SIDE, Picture, Point
from evm_platform.pipeline.mark.findability import light_at
from evm_platform.pipeline.mark.marks import Mark
from evm_platform.pipeline.retarget.results import FrameResult
from evm_platform.registry.plugin import create
from evm_platform.stages.basis import Basis
from evm_platform.stages.protocols import Tracker, Tracking
from evm_platform.stages.sightings import Sighting

SECONDS_REMEMBERED = 3.0
NEAREST_CLEAR = 0.4
"""Seconds. Within so long, a scope that is being aimed has hardly moved."""
ANALYSIS_WAIT = 2.0
SECOND_PRESS = 1.0
SAME_POINT = 0.05 * SIDE
DARKEST = 0.25
"""The share of the field's median light below which a point lies far down the lumen."""
FOLLOWER = {"name": "flow", "patience": 20, "miss_cost": 0, "dimmest": DARKEST / 2}
"""Nothing looks for a new site, so that is not held against it. Its ring goes after so many seconds."""


@dataclass(frozen=True)
class _Recent:
    picture: Picture
    clear: bool
    """The judge has passed it, or it has confirmed a site."""
    rings: dict[str, Point]
    """Of confirmed and of new sites, in the picture."""


class LiveMarks:
    def __init__(self, workspace: Workspace, examination: int) -> None:
        self._workspace, self._examination = workspace, examination
        self._tracker = create(workspace.host, Tracker, FOLLOWER)
        self._recent, self._changed = deque[_Recent](), Condition()
        self._followers: dict[str, Tracking] = {}
        self.names: list[str] = []

    def follow(self, picture: Picture, result: FrameResult) -> tuple[Sighting, ...]:
        """Give it every analysed picture. Returns where the new sites are, in pixels of the full frame."""
        place = picture.placement
        confirmed = (each for each in result.sightings if each.basis.confirmed)
        rings = {each.site: place.from_frame(each.point) for each in confirmed if each.point}
        with self._changed:
            if self._recent and not (picture.moment.follows and place == self._recent[-1].picture.placement):
                self._followers.clear()
                self._recent.clear()
            self._recent.append(recent := _Recent(picture, result.informative or bool(rings), rings))
            while picture.moment.time - self._recent[0].picture.moment.time > SECONDS_REMEMBERED:
                self._recent.popleft()
            followed = [each for site in list(self._followers) for each in self._step(site, recent)]
            self._changed.notify_all()
        return tuple(replace(each, point=place.to_frame(each.point)) for each in followed if each.point)

    def add(self, frame: int, point: Point, by: str) -> Mark:
        """A new site, which is saved at once and looked for from the next examination on."""
        with self._changed:
            self._changed.wait_for(lambda: self._recent and _number(self._recent[-1]) >= frame, ANALYSIS_WAIT)
            frame, start = self._clear_frame(frame)
            aim = start.picture.placement.from_frame(point)
            self._check_aim(start, aim)
            name = self._workspace.sites.next_name(self._workspace.examinations.patient_of(self._examination))
            mark = Mark(site=name, frame=frame, x=point[0], y=point[1])
            saved = self._save([*self._workspace.marks.get(self._examination), mark], by)
            self._start_following(mark.site, start, aim)
        return next(each for each in saved if each.site == name)

    def undo(self, by: str) -> str:
        """Takes the last mark back, and gives its site's name."""
        with self._changed:
            if not (marks := self._workspace.marks.get(self._examination)):
                raise EvmError("There is no mark to undo.")
            site = marks.pop().site
            self._save(marks, by)
            self._followers.pop(site, None)
            for recent in self._recent:
                recent.rings.pop(site, None)
        return site

    def _clear_frame(self, frame: int) -> tuple[int, _Recent]:
        """The frame to mark, and the analysed picture that stands for it. Analysis may have skipped the frame."""
        before = [each for each in self._recent if _number(each) <= frame]
        after = [each for each in self._recent if _number(each) >= frame]
        if not (before and after):
            raise EvmError("The picture could not be checked in time. Mark again.")
        nearest = min(before[-1], after[0], key=lambda each: abs(_number(each) - frame))
        if before[-1].clear and after[0].clear:
            return frame, nearest
        clear = [each for each in self._recent if each.clear and _apart(each, nearest) <= NEAREST_CLEAR]
        if not clear:
            raise EvmError("The picture is not clear. Get a clear view, and mark again.")
        chosen = min(clear, key=lambda each: _apart(each, nearest))
        return _number(chosen), chosen

    def _check_aim(self, start: _Recent, aim: Point) -> None:
        if not start.picture.contains(aim):
            raise EvmError("The crosshair is not on the tissue. Aim it, and mark again.")
        if light_at(start.picture, aim) < DARKEST:
            raise EvmError("It is too dark at the crosshair. Aim at the wall or go closer, and mark again.")
        # A new site's ring may have been lost since a first press, so the last moments count too.
        lately = (each for each in self._recent if _apart(each, start) <= SECOND_PRESS)
        just_marked = {site: point for each in lately for site, point in each.rings.items() if site in self.names}
        for site, point in (just_marked | start.rings).items():
            if math.dist(point, aim) <= SAME_POINT:
                raise EvmError(f"{site} is at that point already.")

    def _save(self, marks: list[Mark], by: str) -> list[Mark]:
        saved = self._workspace.marks.set(self._examination, marks, by)
        self.names = [mark.site for mark in saved]
        return saved

    def _start_following(self, site: str, start: _Recent, aim: Point) -> None:
        self._followers[site], start.rings[site] = self._tracker.start(), aim
        self._followers[site](start.picture, True, lambda: [Sighting(site, aim, 1.0, basis=Basis.PATTERN)])
        for recent in self._recent:
            if _number(recent) > _number(start) and site in self._followers:
                self._step(site, recent)

    def _step(self, site: str, recent: _Recent) -> list[Sighting]:
        followed = self._followers[site](recent.picture, recent.clear, list)
        if followed and followed[0].point:
            recent.rings[site] = followed[0].point
        elif recent.clear:
            del self._followers[site]
        return followed


def _number(recent: _Recent) -> int:
    return recent.picture.moment.number


def _apart(first: _Recent, second: _Recent) -> float:
    return abs(first.picture.moment.time - second.picture.moment.time)
