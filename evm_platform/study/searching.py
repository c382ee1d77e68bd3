"""The second task of a case: every baseline that is to meet its surveillance, in one reading of it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from evm_platform.base.records import Record
from evm_platform.baseline.model import Baseline
from evm_platform.examination import open_examination
from evm_platform.examination.frames import Moment
from evm_platform.examination.picture import Picture, Point
from evm_platform.pipeline.retarget.results import FrameResult
from evm_platform.pipeline.retarget.retargeter import Retargeter
from evm_platform.stages.basis import Basis
from evm_platform.stages.sightings import Sighting
from evm_platform.study.cases import Case
from evm_platform.study.fingerprints import digest
from evm_platform.study.plan import Failures, Plan
from evm_platform.study.sharing import KeyFramePool, Meter, Shared, SharedPicture


class _Said(NamedTuple):
    """A sighting, with its point in pixels of the full frame."""

    site: str
    point: Point | None
    confidence: float
    radius: float | None
    basis: Basis

    @property
    def sighting(self) -> Sighting:
        return Sighting(self.site, self.point, self.confidence, radius=self.radius, basis=self.basis)


class Looked(NamedTuple):
    """A frame at which the tracker looked, whether or not it is scored."""

    frame: int
    informative: bool
    shortlisted: list[str]
    located: list[_Said]
    """Without hunches."""
    shown: list[str]


class ScoredFrame(Record):
    """A frame's result, in a form that JSON can hold."""

    moment: Moment
    informative: bool
    sightings: list[_Said]


class Searched(Record):
    """What one baseline made of one video."""

    scored: list[ScoredFrame]
    looks: list[Looked]
    frames: int
    """In the whole video."""
    minutes: float
    seconds_a_frame: float | None
    """Processor time, without decoding."""

    def results(self) -> list[FrameResult]:
        return [
            FrameResult(frame.moment, frame.informative, None, tuple(each.sighting for each in frame.sightings))
            for frame in self.scored
        ]


def search_key(baseline: str, case: Case) -> str:
    assert case.surveillance
    return digest(baseline, case.surveillance.content, sorted(case.labelled_frames or ()), case.score_every)


def search(plan: Plan, case: Case, baselines: Iterable[str]) -> Failures:
    assert case.surveillance
    failures, pool = Failures(), KeyFramePool()
    searches: dict[str, _Search] = {}
    for baseline in baselines:
        if not plan.cache.has(key := search_key(baseline, case)):
            with failures.of_method(key):
                meter = Meter()
                loaded = pool.adopt(Baseline.load(plan.cache.baseline(baseline), plan.host), meter)
                searches[key] = _Search(Retargeter(loaded), meter)
    if not searches:
        return failures
    with failures.of_reading(searches):
        examination = open_examination(case.surveillance.path, plan.host, case.surveillance.fps)
        for picture, shared in plan.pictures(case.surveillance, examination):
            for key, each in searches.items():
                if key not in failures:
                    with failures.of_method(key):
                        each.add(picture, shared, case.scores(picture.moment.number))
        last = examination.clips[-1]
        seconds = picture.moment.time + 1 / examination.fps_of(last)
        for key in searches.keys() - failures.keys():
            plan.cache.save(key, searches[key].finish(picture.moment.number, seconds / 60))
    return failures


@dataclass
class _Search:
    retargeter: Retargeter
    meter: Meter
    scored: list[ScoredFrame] = field(default_factory=list)
    looks: list[Looked] = field(default_factory=list)
    steps: int = 0
    seconds: float = 0.0

    def add(self, picture: Picture, shared: Shared, scored: bool) -> None:
        # Without a tracker each frame is judged alone, so one that is not scored changes nothing.
        if not scored and self.retargeter.baseline.method.tracker.recipe()["name"] == "none":
            return
        started = self.meter.now()
        result = self.retargeter.step(SharedPicture(picture, shared, self.meter))
        self.steps, self.seconds = self.steps + 1, self.seconds + self.meter.now() - started
        if trace := self.retargeter.trace:
            located = [
                _Said(
                    each.site, each.point and picture.placement.to_frame(each.point), each.confidence, None, each.basis
                )
                for each in trace.located
                if not each.hunch
            ]
            shown = [each.site for each in result.sightings if each.point]
            self.looks.append(
                Looked(result.moment.number, result.informative, sorted(trace.shortlisted), located, shown)
            )
        if scored:
            sightings = [
                _Said(each.site, each.point, each.confidence, each.radius, each.basis) for each in result.sightings
            ]
            self.scored.append(ScoredFrame(moment=result.moment, informative=result.informative, sightings=sightings))

    def finish(self, frames: int, minutes: float) -> Searched:
        pace = self.seconds / self.steps if self.steps else None
        return Searched(scored=self.scored, looks=self.looks, frames=frames, minutes=minutes, seconds_a_frame=pace)
