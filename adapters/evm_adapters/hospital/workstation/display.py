"""Chooses which live frame is on show, and with which markers."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import asdict, dataclass
from threading import Lock

import numpy as np

from evm_adapters.hospital.workstation.departures import Departure, Departures
from evm_adapters.hospital.workstation.pictures import pack_frame
from evm_adapters.sources.live.feed import Arrival
from evm_platform.examination.frames import Pixels
from evm_platform.examination.picture import Picture
from evm_platform.pipeline.retarget.results import FrameResult, stored_values
from evm_platform.stages.sightings import Sighting

PATIENCE = 0.5
"""Seconds for which the picture waits for its markers."""
WIDEST = 1280
FRAMES_REMEMBERED = 250
MEASURED_SECONDS = 2


@dataclass(frozen=True)
class Shown:
    number: int
    pixels: Pixels
    sightings: tuple[Sighting, ...]
    departures: list[Departure]

    def packed(self) -> bytes:
        spots = [{"site": each.site, **stored_values(each)} for each in self.sightings]
        return pack_frame(self.pixels, self.number, WIDEST, spots=spots, departures=list(map(asdict, self.departures)))


class Display:
    """With no site in view, a frame is shown as it arrives. With one, frames are shown once they are analysed.

    So a marker is only ever on the frame that it was computed for, and does not flicker when analysis skips a frame.
    """

    def __init__(self) -> None:
        self.shown: Shown | None = None
        self.listeners: set[Callable[[], object]] = set()
        self._lock, self._departures = Lock(), Departures()
        self._wait_until, self._late_markers = 0.0, 0
        self._arrived: dict[int, float] = {}
        self._drawn: deque[tuple[float, int, float]] = deque(maxlen=FRAMES_REMEMBERED)

    def arrived(self, arrival: Arrival) -> None:
        with self._lock:
            self._arrived[arrival.number] = arrival.arrived
            self._arrived.pop(arrival.number - FRAMES_REMEMBERED, None)
            if arrival.arrived >= self._wait_until:
                self._show(Shown(arrival.number, arrival.pixels, (), self._departures.at(arrival.time)))

    def analysed(self, pixels: Pixels, result: FrameResult, picture: Picture) -> None:
        with self._lock:
            self._departures.update(result, picture)
            overtaken = self.shown is not None and self.shown.number > result.moment.number
            self._late_markers = self._late_markers + 1 if overtaken and result.sightings else 0
            self._wait_until = time.monotonic() + PATIENCE if result.sightings else 0.0
            self._show(Shown(result.moment.number, pixels, result.sightings, self._departures.at(result.moment.time)))

    @property
    def too_slow(self) -> bool:
        """Markers keep coming after their frames have gone. The first of a visit often does."""
        return self._late_markers > 1

    def drawn(self, number: int) -> None:
        """A browser has put this frame on its screen."""
        with self._lock:
            now = time.monotonic()
            if number in self._arrived:
                self._drawn.append((now, number, now - self._arrived[number]))

    def figures(self) -> dict[str, int]:
        """Frames drawn in a second, and the 95th percentile of the time from arrival to drawing."""
        with self._lock:
            recent = {number: late for at, number, late in self._drawn if at > time.monotonic() - MEASURED_SECONDS}
        latency = np.percentile(list(recent.values()) or [0], 95)
        return {"rate": round(len(recent) / MEASURED_SECONDS), "latency_ms": round(1000 * latency)}

    def _show(self, new: Shown) -> None:
        """The picture never goes back in time. The frame on show may still gain its markers."""
        if self.shown is None or (new.number, len(new.sightings)) > (self.shown.number, len(self.shown.sightings)):
            self.shown = new
            for listener in tuple(self.listeners):
                listener()
