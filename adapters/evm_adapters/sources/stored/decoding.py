"""Decodes numbered packets, so that each frame is known by the packet that it came from."""

import math
from collections.abc import Iterable, Iterator

import av
from av.container import InputContainer

from evm_adapters.video.container import DamagedVideoError

LONGEST_GAP = 60.0
"""Seconds. A longer step between two timestamps is a break in the clock, not in the examination."""
LONGEST_STEP_BACK = 1.0


def packets_of(container: InputContainer, stream: av.VideoStream) -> Iterator[av.Packet]:
    """Without the empty packets that stand for repeated frames or for the end."""
    return (packet for packet in container.demux(stream) if packet.size)


def decode(stream: av.VideoStream, packets: Iterable[tuple[int, av.Packet]]) -> Iterator[tuple[int, av.VideoFrame]]:
    """Frames in display order, each with its packet's number."""
    stream.thread_type = "AUTO"
    started = last_is_partial = False
    for number, packet in packets:
        # Timestamps may be missing or repeat; the decoder hands on whatever stands in their place.
        packet.pts, last_is_partial = number, packet.is_corrupt
        try:
            frames = stream.decode(packet)
        except av.InvalidDataError:
            if started:
                raise
            continue  # A cut in mid-GOP begins with packets whose references are gone.
        started = started or bool(frames)
        yield from ((frame.pts or 0, frame) for frame in frames)
    if last_is_partial:
        raise DamagedVideoError("is cut short")
    yield from ((frame.pts or 0, frame) for frame in stream.decode(None))


def seconds(packet: av.Packet) -> float:
    """Its timestamp, or NaN."""
    if packet.pts is None or packet.time_base is None:
        return math.nan
    return packet.pts * packet.time_base.numerator / packet.time_base.denominator


class Clock:
    """Makes times that start at 0 and always rise from timestamps that may start anywhere, jump or be missing."""

    def __init__(self, fps: float) -> None:
        self._step = 1 / fps
        self._time = -self._step
        self._origin = math.nan

    def tick(self, stamp: float) -> float:
        step = stamp - self._origin - self._time
        self._time += step if 0 < step <= LONGEST_GAP else self._step
        if not math.isnan(stamp) and not -LONGEST_STEP_BACK <= step <= LONGEST_GAP:
            self._origin = stamp - self._time
        return self._time
