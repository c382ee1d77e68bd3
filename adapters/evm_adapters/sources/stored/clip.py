"""A stored video as a clip."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path

import av

from evm_adapters.dicom.fragments import open_whole
from evm_adapters.sources.stored.decoding import Clock, decode, packets_of, seconds
from evm_adapters.sources.stored.pixels import VideoPixels, nominal_fps
from evm_adapters.sources.stored.timeline import Timeline
from evm_adapters.sources.stored.truncation import is_cut_short
from evm_adapters.video.clips import StreamClip
from evm_adapters.video.container import NO_PICTURE, DamagedVideoError, OpenBytes, open_video
from evm_platform.base.errors import EvmError
from evm_platform.examination.frames import Pixels, check_size


class VideoClip(StreamClip):
    """`open_bytes` gives a stream that is only a part of the file. `aspect` serves if the stream states none."""

    path: Path

    def __init__(self, path: Path, open_bytes: OpenBytes | None = None, aspect: float = 1.0) -> None:
        self.path = path
        self.open_bytes = open_bytes or partial(open_whole, path)
        with self._explaining(), open_video(self.open_bytes) as (container, stream), self.open_bytes() as file:
            if is_cut_short(file, container.format.name):
                raise DamagedVideoError("is cut short")
            check_size(stream.width, stream.height, path)
            _, first = next(decode(stream, enumerate(packets_of(container, stream))), (0, None))
            if first is None:
                raise DamagedVideoError(NO_PICTURE)
            check_size(first.width, first.height, path)
            self._size = first.width, first.height
            self._aspect = float(stream.sample_aspect_ratio or aspect)
            self.fps = nominal_fps(stream)
            self.expected_frames = stream.frames or round((container.duration or 0) / av.time_base * self.fps) or None

    def read(self, start: int = 1) -> Iterator[tuple[float, Pixels]]:
        with self._explaining():
            if start == 1:
                yield from self._read_all()
            elif start <= self.count():
                frames = self._timeline.frames_from(start - 1)
                for time, (stream, frame) in zip(self._timeline.times[start - 1 :], frames, strict=False):
                    yield time, self._pixels(stream, frame)

    def count(self) -> int:
        return len(self._timeline.times)

    @cached_property
    def _timeline(self) -> Timeline:
        with self._explaining():
            return Timeline(self.open_bytes, self.fps)

    def _read_all(self) -> Iterator[tuple[float, Pixels]]:
        clock, stamps = Clock(self.fps), []

        def noted(packet: av.Packet) -> av.Packet:
            stamps.append(seconds(packet))
            return packet

        with open_video(self.open_bytes) as (container, stream):
            for number, frame in decode(stream, enumerate(map(noted, packets_of(container, stream)))):
                yield clock.tick(stamps[number]), self._pixels(stream, frame)

    def _pixels(self, stream: av.VideoStream, frame: av.VideoFrame) -> Pixels:
        if (frame.width, frame.height) == self._size:
            return VideoPixels(frame, self._aspect)
        # Marks, reports and DICOM all take a clip to have one size.
        return VideoPixels(frame, float(stream.codec_context.sample_aspect_ratio or 1)).stretched(self._size)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except DamagedVideoError as error:
            raise EvmError(f"{self.path} {error}. Copy or export it again.") from error
        except av.FFmpegError as error:
            raise EvmError(f"{self.path} is damaged, cut short or not a video. Copy or export it again.") from error
