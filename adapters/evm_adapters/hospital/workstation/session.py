"""One live examination: the feed is recorded, analysed and shown until someone ends it."""

import logging
from contextlib import ExitStack
from itertools import count
from threading import Lock, Thread
from typing import Any, NamedTuple

from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.adding import live_examination
from evm_adapters.hospital.workspace.history import SoughtBaseline
from evm_adapters.hospital.workspace.journal import Journal
from evm_adapters.hospital.workstation.display import Display
from evm_adapters.reporters.common import verdicts
from evm_adapters.sources.live.feed import FeedStatus, LiveClip
from evm_platform.base.errors import EvmError
from evm_platform.examination.clips import Examination
from evm_platform.examination.field import FieldCutter
from evm_platform.examination.identity import Identity
from evm_platform.examination.picture import SIDE, Picture, Point
from evm_platform.pipeline.mark.marks import Mark
from evm_platform.pipeline.retarget.results import FrameResult
from evm_platform.pipeline.retarget.retargeter import Retargeter
from evm_platform.pipeline.retarget.visits import VisitGatherer

log = logging.getLogger("evm")


class _Analysis(NamedTuple):
    retargeter: Retargeter
    visits: VisitGatherer
    journal: Journal

    @classmethod
    def of(cls, workspace: Workspace, examination: int, sought_baseline: SoughtBaseline) -> "_Analysis":
        baseline = sought_baseline.baseline
        return cls(Retargeter(baseline), VisitGatherer(baseline), Journal(workspace, examination, sought_baseline))


class LiveSession:
    def __init__(self, workspace: Workspace, feed: Examination, identity: Identity, patient: int | None, by: str):
        """`patient` is the record that a person chose. Every open site of it is looked for."""
        if not isinstance(clip := feed.clips[0], LiveClip):
            raise EvmError("This feed is a file. Write replay: before its path to play it as a live one.")
        self.display, self.ended = Display(), False
        self._workspace, self._feed, self.clip, self._by = workspace, feed, clip, by
        self._picture: Picture | None = None
        self._results: dict[str, verdicts.Verdict] = {}
        self._marks: list[Mark] = []
        self._marking, self._problem = Lock(), ""
        with ExitStack() as starting:
            self.examination, path = starting.enter_context(live_examination(workspace, identity, by, patient))
            stored = workspace.examinations.get(self.examination)
            sought = workspace.history.settled_before(stored)
            self.identity, self.names = stored.identity, sought.names
            self.sought_baseline = workspace.history.baseline(sought)
            self._analysis = self.sought_baseline and _Analysis.of(workspace, self.examination, self.sought_baseline)
            if self._analysis:
                starting.callback(self._analysis.journal.close)
            self._recording = starting.pop_all()
        clip.record_to(path)
        clip.watch(self.display.arrived)
        self._thread = Thread(target=self._run, name="evm-live", daemon=True)
        self._thread.start()

    @property
    def looked_for(self) -> list[str]:
        return [site.name for site in self.sought_baseline.baseline.sites if site.marks] if self.sought_baseline else []

    def status(self) -> dict[str, Any]:
        feed, picture, results = self.clip.status(), self._picture, self._results
        middle = picture and picture.placement.to_frame((SIDE / 2, SIDE / 2))
        return self.display.figures() | {
            "examination": self.examination if feed.captured else None,
            "ended": self.ended,
            "stopped": not self._thread.is_alive(),
            "message": feed.message,
            "problem": self._problem or self._overload(feed),
            "seconds": picture.moment.time if picture else 0,
            "dropped": feed.dropped,
            "middle": middle and {"x": middle[0] / feed.width, "y": middle[1] / feed.height},
            "seen": sorted(site for site, result in results.items() if result.confirmed),
            "unconfirmed": {site: result.title for site, result in results.items() if not result.confirmed},
            "marked": [mark.site for mark in self._marks],
        }

    def mark(self, frame: int, point: Point, by: str) -> Mark:
        """A new site, which is saved at once and looked for from the next examination on."""
        picture = self._picture
        if picture is None or not 1 <= frame <= self.clip.count():
            raise EvmError("That frame has not been captured. Wait for the picture.")
        if not picture.contains(picture.placement.from_frame(point)):
            raise EvmError("The crosshair is not on the tissue. Aim it, and mark again.")
        with self._marking:
            marks = self._workspace.marks.get(self.examination)
            patient = self._workspace.examinations.get(self.examination).patient
            taken = {site.name for site in self._workspace.sites.of_patient(patient)}
            name = next(name for number in count(len(taken) + 1) if (name := f"Site {number}") not in taken)
            marks.append(Mark(site=name, frame=frame, x=point[0], y=point[1]))
            self._marks = self._workspace.marks.set(self.examination, marks, by)
            return self._marks[-1]

    def end(self, by: str) -> int | None:
        self.clip.stop()
        self._thread.join()
        self.ended, examination = True, self.status()["examination"]
        self._workspace.audit.record(by, "ended the live examination", examination, frames=self.clip.count())
        return examination

    def _overload(self, feed: FeedStatus) -> str:
        if self.display.too_slow:
            return "Markers are not being shown: this computer cannot keep up."
        return f"{feed.lost} frames are not in the recording: this computer cannot keep up." if feed.lost else ""

    def _run(self) -> None:
        try:
            with self._recording:
                cutter = FieldCutter()
                for frame in self._feed.frames():
                    self._picture = picture = cutter.cut(frame)
                    self.display.analysed(frame.pixels, self._analyse(picture), picture)
                if self.sought_baseline and self._analysis and self._picture:
                    run = self._analysis.visits.finish(self._feed, self.identity)
                    self._workspace.runs.add(self.examination, run, self.sought_baseline.inputs, self._by, live=True)
        except Exception as error:
            self.clip.stop()
            self._report(error)

    def _analyse(self, picture: Picture) -> FrameResult:
        if self._analysis:
            retargeter, visits, journal = self._analysis
            try:
                visits.add(result := retargeter.step(picture), picture)
                journal.add(result)
            except Exception as error:  # A procedure cannot be repeated, so its recording outlives any fault here.
                self._analysis = None
                journal.discard()
                self._report(error, "Sites are no longer looked for, but recording goes on. ")
            else:
                self._note(result)
                return result
        return FrameResult(picture.moment, informative=False, segment=None, sightings=())

    def _note(self, result: FrameResult) -> None:
        """A site that has once been confirmed stays so. The dictionary is replaced, since other threads read it."""
        confirmed = {site: each for site, each in self._results.items() if each.confirmed}
        latest = {each.site: verdicts.of_sighting(each) for each in result.sightings}
        self._results = self._results | latest | confirmed

    def _report(self, error: Exception, consequence: str = "") -> None:
        self._problem = consequence + (str(error) if isinstance(error, EvmError | OSError) else repr(error))
        log.warning("Examination %d, live: %s", self.examination, self._problem)
