"""One live examination: the feed is recorded, analysed and shown until someone ends it."""

import logging
import time
from contextlib import ExitStack
from threading import Thread
from typing import Any

from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.adding import live_examination
from evm_adapters.hospital.workspace.computed.history import SoughtBaseline
from evm_adapters.hospital.workspace.record.gap_log import GapLog
from evm_adapters.hospital.workstation.display import Display
from evm_adapters.hospital.workstation.live_analysis import LiveAnalysis
from evm_adapters.hospital.workstation.live_marks import LiveMarks
from evm_adapters.hospital.workstation.live_order import LiveOrder
from evm_adapters.hospital.workstation.live_search import LiveSearch
from evm_adapters.sources.live.feed import FeedStatus, LiveClip
from evm_platform.base.errors import EvmError
from evm_platform.baseline.blanking import blanked
from evm_platform.baseline.key_frames import KeyFrame
from evm_platform.examination.clips import Examination
from evm_platform.examination.field import FieldCutter
from evm_platform.examination.identity import Identity
from evm_platform.examination.picture import SIDE, Picture, Point
from evm_platform.pipeline.mark.marks import Mark
from evm_platform.pipeline.retarget.results import FrameResult
from evm_platform.stages.method import load_method
from evm_platform.stages.sightings import Sighting

LOSS_SHOWN = 10
"""Seconds after the last lost frame. The report states them all."""

log = logging.getLogger("evm")


class LiveSession:
    def __init__(self, workspace: Workspace, feed: Examination, identity: Identity, patient: int | None, by: str):
        """`patient` is the record that a person chose. Every open site of it is looked for."""
        if not isinstance(clip := feed.clips[0], LiveClip):
            raise EvmError("This feed is a file. Write replay: before its path to play it as a live one.")
        self.display, self.ended = Display(), False
        self._workspace, self._feed, self.clip, self._by = workspace, feed, clip, by
        self._picture: Picture | None = None
        self._blanked: dict[int, KeyFrame] = {}
        self._problem = ""
        self.sought_baseline: SoughtBaseline | None = None
        self._analysis: LiveAnalysis | None = None
        self._search_warnings: list[str] = []
        self._lost, self._lost_until = 0, 0.0
        self._judge = load_method(workspace.host, workspace.configuration.method).quality.judge
        self._clarity = self._judge.start()
        with ExitStack() as starting:
            self.examination, path = starting.enter_context(live_examination(workspace, identity, by, patient))
            stored = workspace.examinations.get(self.examination)
            self.identity, self.marks = stored.identity, LiveMarks(workspace, self.examination)
            sites = workspace.sites.of_patient(stored.patient)
            self.numbers = {site.uid: site.number for site in sites}
            self.names = [site.name for site in sites if site.is_open_in(self.examination)]
            self._start_looking(starting)
            self._gaps = GapLog(workspace.files.of(self.examination))
            self._recording = starting.pop_all()
        clip.attended = True
        clip.record_to(path)
        clip.watch(self.display.arrived)
        self._thread = Thread(target=self._run, name="evm-live", daemon=True)
        self._thread.start()
        self._order = LiveOrder(workspace, stored)

    @property
    def looked_for(self) -> list[str]:
        return [site.name for site in self.sought_baseline.baseline.sites if site.marks] if self.sought_baseline else []

    def earlier_frame(self, number: int) -> KeyFrame:
        """Searching one for text takes longer than a live frame lasts, and neighbouring sites share their approach."""
        if self.sought_baseline is None or number not in self.sought_baseline.baseline.key_frames:
            raise EvmError("There is no such picture. Reload the page.")
        if number not in self._blanked:
            self._blanked[number] = blanked(self.sought_baseline.baseline.key_frames[number])
        return self._blanked[number]

    def status(self) -> dict[str, Any]:
        feed, picture = self.clip.status(), self._picture
        return self.display.figures() | {
            "examination": self.examination if feed.captured else None,
            "ended": self.ended,
            "feed": feed.state,
            "message": feed.message,
            "recording": not feed.recording_failure,
            "warnings": self._warnings(feed),
            "order_unchecked": self._order.unchecked,
            "seconds": picture.moment.time if picture else 0,
            "field": picture and _field_of(picture, feed),
            "seen": self.display.sites.confirmed,
            "unconfirmed": self.display.sites.unconfirmed,
            "marked": self.marks.names,
        }

    def mark(self, frame: int, point: Point, by: str) -> Mark:
        if not 1 <= frame <= self.clip.count():
            raise EvmError("That frame has not been captured. Wait for the picture.")
        if self.clip.status().recording_failure:
            raise EvmError("Nothing is being recorded, so a mark would have no picture.")
        return self.marks.add(frame, point, by)

    def end(self, by: str) -> int | None:
        self.clip.stop()
        self._thread.join()
        self.ended, feed = True, self.clip.status()
        examination = self.examination if self._workspace.examinations.find(self.examination) else None
        facts = {"frames": feed.captured} | ({"recording": "failed"} if feed.recording_failure else {})
        self._workspace.audit.record(by, "ended the live examination", examination, **facts)
        return examination

    def _start_looking(self, starting: ExitStack) -> None:
        try:
            search = LiveSearch.prepare(self._workspace, self.examination)
            if search.baseline:
                self._analysis = LiveAnalysis(self._workspace, self.examination, search.baseline, self.display.sites)
                starting.callback(self._analysis.journal.close)
            self.sought_baseline, self._search_warnings = search.baseline, search.warnings
        except Exception as error:  # A procedure cannot be repeated, so its recording starts whatever is wrong here.
            self._report(error, "No site is looked for, but recording goes on. ")

    def _warnings(self, feed: FeedStatus) -> list[str]:
        """The gravest first."""
        late, failure = self.display.seconds_late, feed.recording_failure
        if feed.lost > self._lost:
            self._lost, self._lost_until = feed.lost, time.monotonic() + LOSS_SHOWN
        losing = time.monotonic() < self._lost_until
        warnings = [
            failure and f"NOT RECORDING: {failure}. Markers go on, but are not in the report.",
            self._problem,
            late and f"Pictures come {late:.1f} s late. Those have no markers.",
            not late and self.display.too_slow and "No markers: this computer cannot keep up.",
            self._order.problem,
            losing and f"{feed.lost} frames are not in the recording: this computer could not keep up.",
            *self._search_warnings,
        ]
        return [each for each in warnings if isinstance(each, str) and each]

    def _run(self) -> None:
        """After a recording has failed, the journal gives the run, as far as the recording goes."""
        try:
            with self._recording:
                cutter = FieldCutter()
                for frame in self._feed.frames():
                    self._picture = picture = cutter.cut(frame)
                    result, new_sites = self._analyse(picture)
                    self.display.analysed(frame.pixels, result, picture, new_sites)
                    self._gaps.note(self.clip.gaps())
                self._gaps.end(self.clip.gaps())
                if self.sought_baseline and self._analysis and not self._analysis.failed and self._picture:
                    run = self._analysis.visits.finish(self._feed, self.identity)
                    self._workspace.runs.add(self.examination, run, self.sought_baseline.inputs, self._by, live=True)
        except Exception as error:
            self.clip.stop()
            self._report(error)

    def _analyse(self, picture: Picture) -> tuple[FrameResult, tuple[Sighting, ...]]:
        """With the sites that have just been marked."""
        try:
            if self._analysis and not self._analysis.failed:
                result = self._analysis.step(picture)
            else:
                result = FrameResult(picture.moment, self._clarity(picture) >= self._judge.informative_from, None, ())
            return result, self.marks.follow(picture, result)
        except Exception as error:  # A procedure cannot be repeated, so its recording outlives any fault here.
            if not self._problem:
                self._report(error, "Sites may no longer be found, but recording goes on. ")
            return FrameResult(picture.moment, informative=False, segment=None, sightings=()), ()

    def _report(self, error: Exception, consequence: str = "") -> None:
        cause = str(error) if isinstance(error, EvmError | OSError) else repr(error)
        self._problem = consequence + self._workspace.files.without_paths(cause, "its file")
        log.warning("Examination %d, live: %s", self.examination, self._problem)


def _field_of(picture: Picture, feed: FeedStatus) -> dict[str, float]:
    """The square round the field, in shares of the frame's width and height."""
    (left, top), (right, bottom) = (picture.placement.to_frame((at, at)) for at in (0, SIDE))
    return {
        "left": left / feed.width,
        "top": top / feed.height,
        "right": right / feed.width,
        "bottom": bottom / feed.height,
    }
