"""Decodes numbered packets, so that each frame is known by the packet that it came from."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import av
from av.container import InputContainer

LONGEST_GAP = 60.0
"""Seconds. A longer step between two timestamps is a break in the clock, not in the examination."""
LONGEST_STEP_BACK = 1.0
LONGEST_DELAY = 64
"""Packets between one and its frame, with the deepest reordering and all threads."""
LONGEST_PLACEHOLDER = 8
"""Bytes. MPEG-4 says "no new frame" with a packet this small."""


@dataclass
class Damage:
    """What reading a stream has met with so far."""

    bad_start: bool = False
    """Packets before the first frame were rejected, as after a cut in mid-GOP."""
    lost: bool = False
    """A later packet has given no frame."""
    unfinished: bool = False
    """The last packets may have given none. PyAV hides an error among the last frames, and drops those after it."""
    torn: bool = False
    """The container breaks off."""

    @property
    def suspect(self) -> bool:
        return self.lost or self.unfinished


def packets_of(container: InputContainer, stream: av.VideoStream, damage: Damage | None = None) -> Iterator[av.Packet]:
    """Without the empty packets that stand for repeated frames or for the end, and without a torn last one."""
    damage, partial = damage or Damage(), None
    try:
        for packet in filter(lambda packet: packet.size, container.demux(stream)):
            if partial is not None:
                yield partial
            partial = packet if packet.is_corrupt else None
            if partial is None:
                yield packet
    except av.InvalidDataError:
        damage.torn = True
    damage.torn |= partial is not None


def decode(
    stream: av.VideoStream, packets: Iterable[tuple[int, av.Packet]], damage: Damage | None = None, exact: bool = False
) -> Iterator[tuple[int, av.VideoFrame]]:
    """Frames in display order, each with its packet's number. A packet that the decoder rejects gives none.

    `exact` decodes one frame at a time, which is slower but loses no good frame along with a bad one.
    """
    stream.codec_context.thread_type = "SLICE" if exact else "AUTO"
    ledger = _Ledger(damage or Damage(), stream)
    for number, packet in chain(packets, [(0, None)]):
        if packet is not None:
            ledger.expect(number, packet)
            # Timestamps may be missing or repeat; the decoder hands on whatever stands in their place.
            packet.pts = number
        try:
            frames = stream.decode(packet)
        except av.FFmpegError as error:
            if isinstance(error, MemoryError):
                raise
            ledger.note_error()
            continue
        for frame in frames:
            ledger.receive(frame)
            yield frame.pts or 0, frame
    ledger.close()


class _Ledger:
    """Notices packets that give no frame. Many decoders drop a bad one, and those that rest on it, without an error."""

    def __init__(self, damage: Damage, stream: av.VideoStream) -> None:
        self._damage, self._codec = damage, stream.name
        # AVI stamps packets in stored order, which says nothing where the codec reorders them.
        self._stamps_give_order = not stream.codec_context.has_b_frames
        self._awaited: dict[int, float] = {}
        self._first: int | None = None
        self._fed = self._shown = math.nan
        self._started = self._early_error = self._in_fields = False

    def expect(self, number: int, packet: av.Packet) -> None:
        stamp = seconds(packet)
        self._first = number if self._first is None else self._first
        self._stamps_give_order |= self._fed - LONGEST_STEP_BACK < stamp < self._fed
        self._fed = stamp
        if not packet.is_discard and packet.size > LONGEST_PLACEHOLDER:
            self._awaited[number] = stamp
        self._awaited.pop(number - LONGEST_DELAY, None)

    def note_error(self) -> None:
        self._damage.lost |= self._started
        self._early_error |= not self._started

    def receive(self, frame: av.VideoFrame) -> None:
        if self._early_error and not self._started:
            self._damage.lost, self._damage.bad_start = frame.pts == self._first, frame.pts != self._first
        self._started = True
        # In H.264 a second field may come in a packet of its own.
        self._in_fields |= frame.interlaced_frame and self._codec == "h264"
        stamp = self._awaited.pop(frame.pts or 0, math.nan)
        if self._stamps_give_order and not self._in_fields:
            self._damage.lost |= any(self._shown < other < stamp for other in self._awaited.values())
        self._shown = stamp

    def close(self) -> None:
        later = any(not stamp <= self._shown for stamp in self._awaited.values())
        self._damage.unfinished = later and not self._in_fields


def seconds(packet: av.Packet) -> float:
    """Its timestamp, or NaN."""
    if packet.pts is None or not packet.time_base:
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
