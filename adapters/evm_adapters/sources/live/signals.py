"""Where live pictures come from."""

import io
import os
import select
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from threading import Event

import av
from av.container import InputContainer

from evm_adapters.sources.stored.pixels import VideoPixels, nominal_fps
from evm_adapters.video.container import DECODER_LIMITS, FORMATS, video_stream
from evm_platform.examination.clips import Examination
from evm_platform.examination.identity import Identity

OPEN_TIMEOUT, READ_TIMEOUT = 3.0, 2.0
LONGEST_SILENCE = 12.0
"""Seconds without a picture after which a connection is made anew. Key frames may be ten seconds apart."""
POLL = 0.002
QUICK_START = {"analyzeduration": "200000"}


@dataclass(frozen=True)
class Sample:
    pixels: VideoPixels
    stamp: float | None
    """Seconds on the sender's clock."""
    fps: float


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

    def connect(self, stop: Event) -> Iterator[Sample]:
        with av.open(
            io.BytesIO(self.description.encode()) if self.description else self.url,
            "r",
            format=self.format,
            container_options=QUICK_START | self.options,
            options=DECODER_LIMITS,
            timeout=(OPEN_TIMEOUT, READ_TIMEOUT),
            metadata_errors="replace",
        ) as container:
            yield from _samples(container, stop, LONGEST_SILENCE)


@dataclass(kw_only=True)
class Pipe(Signal):
    """A named pipe. It stays open through a stall, since its writer sends the stream's header only once."""

    def connect(self, stop: Event) -> Iterator[Sample]:
        options = QUICK_START | {
            "format_whitelist": FORMATS,
            "protocol_whitelist": "none",
        }
        with open(os.open(self.name, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as pipe:
            reader = _PipeReader(pipe, stop)
            with av.open(reader, "r", container_options=options, options=DECODER_LIMITS) as container:
                yield from _samples(container, stop, float("inf"))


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
            yield Sample(pixels, moment.time, self.examination.clips[moment.clip].fps)
        stop.set()


class _PipeReader:
    """FFmpeg's own timeout never fires on a stalled pipe, so the waiting is done here."""

    def __init__(self, pipe: io.FileIO, stop: Event) -> None:
        self._pipe, self._stop = pipe, stop

    def read(self, size: int) -> bytes:
        while not self._stop.is_set():
            if select.select([self._pipe], [], [], 0.1)[0] and (data := self._pipe.read(size)) is not None:
                return data
        return b""


def _samples(container: InputContainer, stop: Event, longest_silence: float) -> Iterator[Sample]:
    stream = video_stream(container)
    stream.thread_type = "SLICE"  # Frame threads would hold pictures back.
    fps, last_picture = nominal_fps(stream), time.monotonic()
    for packet in _packets(container):
        if stop.is_set() or time.monotonic() - last_picture > longest_silence:
            return
        if packet is None or packet.stream is not stream:
            continue
        with suppress(av.InvalidDataError):  # Joined in mid-GOP, or a packet was lost: the next key frame heals it.
            for frame in stream.decode(packet):
                last_picture = time.monotonic()
                aspect = float(stream.codec_context.sample_aspect_ratio or 1)
                yield Sample(VideoPixels(frame, aspect), frame.time, fps)


def _packets(container: InputContainer) -> Iterator[av.Packet | None]:
    """None whenever a device has nothing yet."""
    while True:
        try:
            yield from container.demux()
            return
        except BlockingIOError:
            time.sleep(POLL)
            yield None
