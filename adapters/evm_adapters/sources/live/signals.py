"""Where live pictures come from."""

import io
import math
import os
import select
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from threading import Event

import av

from evm_adapters.sources.live.backlog import Backlog
from evm_adapters.sources.stored.pixels import VideoPixels, nominal_fps
from evm_adapters.video.container import DECODER_LIMITS, FORMATS, video_stream
from evm_platform.base.errors import EvmError
from evm_platform.examination.clips import Examination
from evm_platform.examination.identity import Identity

OPEN_TIMEOUT, READ_TIMEOUT = 3.0, 2.0
LONGEST_SILENCE = 12.0
"""Seconds without a picture after which a connection is made anew. Key frames may be ten seconds apart."""
STALL = 0.5
"""Seconds without a picture."""
HELD_BACK = 2.5
"""FFmpeg's demuxer and parser each keep a frame until the next begins. The half is for rounded timestamps."""
QUICK_START = {"analyzeduration": "200000"}


@dataclass(frozen=True)
class Sample:
    pixels: VideoPixels
    stamp: float | None
    """Seconds on the sender's clock."""
    fps: float
    received: float
    """When it reached this computer, by time.monotonic()."""
    skipped: int = 0
    """How many frames just before it were too old to decode."""


@dataclass(kw_only=True)
class Signal(ABC):
    name: str
    """Safe to show: it holds no password."""
    wait: float
    """Seconds without a picture after which the feed is over."""
    identity: Identity = field(default_factory=Identity)

    @abstractmethod
    def connect(self, stop: Event) -> Iterator[Sample]:
        """Pictures as they arrive, until the connection ends or fails. It returns soon after `stop` is set."""


@dataclass(kw_only=True)
class Input(Signal):
    """A device or a network stream. With a `description` (SDP), that is opened instead of the URL."""

    url: str
    format: str | None = None
    options: dict[str, str] = field(default_factory=dict)
    description: str = ""
    codec: str = ""
    """What a device must send, where its driver cannot be told."""

    def connect(self, stop: Event) -> Iterator[Sample]:
        with av.open(
            io.BytesIO(self.description.encode()) if self.description else self.url,
            "r",
            format=self.format,
            container_options=QUICK_START | self.options,
            options=DECODER_LIMITS,
            timeout=(OPEN_TIMEOUT, READ_TIMEOUT),
        ) as container:
            stream = video_stream(container)
            if self.codec not in ("", sent := stream.codec_context.name):
                cure = f"Give a size and a rate that it offers only as {self.codec}, or leave format out."
                raise EvmError(f"{self.name} sends {sent}, not {self.codec}. {cure}")
            yield from _samples(stream, Backlog(container, stream, Event(), paced=True), stop, LONGEST_SILENCE)


@dataclass(kw_only=True)
class Pipe(Signal):
    """A named pipe. It stays open through a stall, since its writer sends the stream's header only once."""

    def connect(self, stop: Event) -> Iterator[Sample]:
        options = QUICK_START | {
            "format_whitelist": FORMATS,
            "protocol_whitelist": "none",
        }
        with open(os.open(self.name, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as pipe:
            closing = Event()
            reader = _PipeReader(pipe, stop, closing)
            with av.open(reader, "r", container_options=options, options=DECODER_LIMITS) as container:
                stream = video_stream(container)
                yield from _samples(stream, Backlog(container, stream, closing, paced=False), stop, math.inf)


@dataclass(kw_only=True)
class Replay(Signal):
    """A stored examination, played once at its own pace."""

    examination: Examination

    def connect(self, stop: Event) -> Iterator[Sample]:
        started = time.monotonic()
        for frame in self.examination.frames():
            moment, pixels = frame.moment, frame.pixels
            if not isinstance(pixels, VideoPixels):
                pixels = VideoPixels(av.VideoFrame.from_ndarray(pixels.rgb(), format="rgb24"), pixels.aspect)
            if stop.wait(started + moment.time - time.monotonic()):
                return
            yield Sample(pixels, moment.time, self.examination.clips[moment.clip].fps, started + moment.time)
        stop.set()


class _PipeReader:
    """FFmpeg's own timeout never fires on a stalled pipe, so the waiting is done here."""

    def __init__(self, pipe: io.FileIO, *stops: Event) -> None:
        self._pipe, self._stops = pipe, stops

    def read(self, size: int) -> bytes:
        while not any(stop.is_set() for stop in self._stops):
            if select.select([self._pipe], [], [], 0.1)[0] and (data := self._pipe.read(size)) is not None:
                return data
        return b""


def _samples(stream: av.VideoStream, backlog: Backlog, stop: Event, longest_silence: float) -> Iterator[Sample]:
    codec, fps, last_picture = stream.codec_context, nominal_fps(stream), time.monotonic()
    codec.thread_type = "SLICE"  # Frame threads would hold pictures back.
    stated_size, stated_aspect = (codec.width, codec.height), stream.sample_aspect_ratio
    last: Sample | None = None
    skipped, after_silence = 0, False
    with backlog as deliveries:
        for delivery in deliveries:
            if stop.is_set() or time.monotonic() - last_picture > longest_silence:
                return
            if delivery is None:
                continue
            after_silence |= delivery.silence > STALL
            if delivery.skipped:
                codec.flush_buffers()
                skipped += delivery.skipped if last else 0
            # Joined in mid-GOP, or a packet was lost: the next key frame heals it.
            with suppress(av.InvalidDataError):
                for frame in stream.decode(delivery.packet):
                    last_picture = time.monotonic()
                    if after_silence and last and _was_held_back(frame, last, codec.reorder_depth):
                        continue
                    # A container's own statement wins, as in a stored video, but holds only for its first size.
                    aspect = stated_aspect if (frame.width, frame.height) == stated_size else None
                    pixels = VideoPixels(frame, float(aspect or codec.sample_aspect_ratio or 1))
                    yield (last := Sample(pixels, frame.time, fps, delivery.received, skipped))
                    skipped, after_silence = 0, False


def _was_held_back(frame: av.VideoFrame, last: Sample, reordered: int) -> bool:
    """The last frames before a silence come out only when it ends, or times out. They must not pass for new ones."""
    if frame.time is None or last.stamp is None:
        return False
    return 0 < frame.time - last.stamp < (HELD_BACK + reordered) / last.fps
