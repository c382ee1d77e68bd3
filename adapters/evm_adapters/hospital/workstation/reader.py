"""Any frame of a stored examination, whether or not it has been indexed."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate
from threading import Lock

from evm_platform.base.errors import EvmError
from evm_platform.examination.clips import Examination
from evm_platform.examination.frames import Pixels


class FrameReader:
    """A step forward continues the last read instead of seeking again."""

    def __init__(self, examination: Examination) -> None:
        self._clips, self._lock = examination.clips, Lock()
        counts = [clip.count() for clip in self._clips]
        lengths = [count / examination.fps_of(clip) for clip, count in zip(self._clips, counts, strict=True)]
        self._frames_before, self._seconds_before = [0, *accumulate(counts)], [0, *accumulate(lengths)]
        self.frames = sum(counts)
        self._reading: Iterator[tuple[float, Pixels]] = iter(())
        self._next: tuple[int, int] | None = None

    def check(self, number: int) -> None:
        if not 1 <= number <= self.frames:
            raise EvmError(f"There is no frame {number}: the examination has frames 1 to {self.frames}.")

    def read(self, number: int) -> tuple[float, Pixels]:
        """The frame, with its seconds from the start of the examination."""
        self.check(number)
        clip = bisect_left(self._frames_before, number) - 1
        within = number - self._frames_before[clip]
        with self._lock:
            if self._next != (clip, within):
                self._reading = self._clips[clip].read(within)
            self._next = None
            seconds, pixels = next(self._reading)
            self._next = clip, within + 1
        return self._seconds_before[clip] + seconds, pixels
