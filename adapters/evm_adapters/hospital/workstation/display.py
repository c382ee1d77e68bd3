"""Chooses which live frame is on show, and with which markers."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from threading import Lock
from typing import NamedTuple

import numpy as np

from evm_adapters.hospital.workstation.departures import Departure, Departures, cue_arrows
from evm_adapters.hospital.workstation.pictures import pack_frame
from evm_adapters.hospital.workstation.shown_sites import ShownSites
from evm_adapters.sources.live.feed import Arrival
from evm_platform.examination.frames import Pixels
from evm_platform.examination.picture import Picture
from evm_platform.pipeline.retarget.results import FrameResult, stored_values
from evm_platform.stages.guidance import Guidance
from evm_platform.stages.sightings import Sighting

PATIENCE = 0.5
"""Seconds for which the picture waits for its markers."""
LATE = 0.5
"""Seconds after which a picture that has waited for the decoder gets no markers."""
OLDEST = 0.7
"""Seconds after which an analysed frame is not shown. By then the browser has raised its alarm."""
WIDEST = 1280
FRAMES_REMEMBERED = 250
MEASURED_SECONDS = 2


@dataclass(frozen=True)
class Leads:
    """What points the way. A frame that has not been analysed takes those of the last one that was."""

    guidance: Guidance | None = None
    arrows: Sequence[Departure] = ()
    departures: Sequence[Departure] = ()


@dataclass(frozen=True)
class Shown:
    number: int
    pixels: Pixels
    sightings: tuple[Sighting, ...] = ()
    new_sites: tuple[Sighting, ...] = ()
    leads: Leads = Leads()
    frozen: bool = False

    @property
    def rank(self) -> tuple[int, int]:
        return self.number, len(self.sightings) + len(self.new_sites)

    def packed(self) -> bytes:
        spots = [{"site": each.site, **stored_values(each)} for each in self.sightings]
        new_sites = [
            {"site": each.site, **stored_values(each), "confidence": None, "basis": "new"} for each in self.new_sites
        ]
        leads = asdict(self.leads)
        return pack_frame(self.pixels, self.number, WIDEST, spots=spots + new_sites, frozen=self.frozen, **leads)


class _Timing(NamedTuple):
    arrived: float
    delay: float
    frozen: bool

    @property
    def is_live(self) -> bool:
        return self.delay <= LATE and not self.frozen


class Display:
    """With no site in view, a frame is shown as it arrives. With one, frames are shown once they are analysed.

    So a marker is only ever on the frame that it was computed for, and does not flicker when analysis skips a frame.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        """`clock` is the one by which arrivals are timed."""
        self._clock = clock
        self.shown: Shown | None = None
        self.sites = ShownSites()
        self.listeners: set[Callable[[], object]] = set()
        self._lock, self._departures = Lock(), Departures()
        self._wait_until, self._late_markers = 0.0, 0
        self._leads, self._leads_until = Leads(), 0.0
        self._late = 0.0, 0.0
        self._timings: dict[int, _Timing] = {}
        self._drawn: deque[tuple[float, int, float]] = deque(maxlen=FRAMES_REMEMBERED)

    def arrived(self, arrival: Arrival) -> None:
        with self._lock:
            timing = self._timings[arrival.number] = _Timing(arrival.arrived, arrival.delay, arrival.frozen)
            self._timings.pop(arrival.number - FRAMES_REMEMBERED, None)
            if arrival.delay > LATE:
                self._late = arrival.delay, arrival.arrived + MEASURED_SECONDS
            if not timing.is_live:
                self._show(Shown(arrival.number, arrival.pixels, frozen=arrival.frozen))
            elif arrival.arrived >= self._wait_until:
                leads = self._leads if arrival.arrived < self._leads_until else Leads()
                self._show(Shown(arrival.number, arrival.pixels, leads=leads))

    def analysed(
        self, pixels: Pixels, result: FrameResult, picture: Picture, new_sites: tuple[Sighting, ...] = ()
    ) -> None:
        number, has_markers = result.moment.number, bool(result.sightings or new_sites)
        with self._lock:
            now, timing = self._clock(), self._timings.get(number)
            self._departures.update(result, picture)
            if timing and not timing.is_live:
                return
            too_old = timing is None or now - timing.arrived > OLDEST
            overtaken = self.shown is not None and self.shown.number > number
            self._late_markers = self._late_markers + 1 if (too_old or overtaken) and has_markers else 0
            if not too_old:
                departures = self._departures.at(result.moment.time)
                self._leads = Leads(result.guidance, cue_arrows(result, picture), departures)
                self._leads_until = now + OLDEST
                self._wait_until = now + PATIENCE if has_markers else 0.0
                self._show(Shown(number, pixels, result.sightings, new_sites, self._leads))

    @property
    def seconds_late(self) -> float:
        """0 unless a picture has just come too late for markers."""
        delay, until = self._late
        return delay if self._clock() < until else 0.0

    @property
    def too_slow(self) -> bool:
        """Markers keep coming after their frames have gone. The first of a visit often does."""
        return self._late_markers > 1

    def drawn(self, shown: Shown) -> None:
        """A browser has put this frame on its screen."""
        with self._lock:
            now = self._clock()
            self.sites.add(shown.sightings)
            if timing := self._timings.get(shown.number):
                self._drawn.append((now, shown.number, now - timing.arrived + timing.delay))

    def figures(self) -> dict[str, int | None]:
        """Frames drawn in a second, and the 95th percentile of the time from reaching this computer to drawing."""
        with self._lock:
            recent = {number: late for at, number, late in self._drawn if at > self._clock() - MEASURED_SECONDS}
        latency = round(1000 * np.percentile(list(recent.values()), 95)) if recent else None
        return {"rate": round(len(recent) / MEASURED_SECONDS), "latency_ms": latency}

    def _show(self, new: Shown) -> None:
        """The picture never goes back in time. The frame on show may still gain its markers."""
        if self.shown is None or new.rank > self.shown.rank:
            self.shown = new
            for listener in tuple(self.listeners):
                listener()
