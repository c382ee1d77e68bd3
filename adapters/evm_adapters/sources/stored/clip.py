"""A stored video as a clip."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path

import av

from evm_adapters.dicom.fragments import open_whole
from evm_adapters.sources.stored import losses
from evm_adapters.sources.stored.decoding import Clock, Damage, decode, packets_of, seconds
from evm_adapters.sources.stored.pixels import VideoPixels, nominal_fps
from evm_adapters.sources.stored.timeline import Timeline
from evm_adapters.sources.stored.truncation import is_cut_short, lacks_its_index
from evm_adapters.sources.stored.turning import Turn, TurnedPixels, turn_of
from evm_adapters.video.clips import StreamClip
from evm_adapters.video.container import NO_PICTURE, DamagedVideoError, OpenBytes, SoundOnlyError, open_video
from evm_platform.base.errors import EvmError
from evm_platform.examination import UnknownSourceError
from evm_platform.examination.frames import Pixels, check_size


class VideoClip(StreamClip):
    """`open_bytes` gives a stream that is only a part of the file. `aspect` serves if the stream states none."""

    path: Path

    def __init__(self, path: Path, open_bytes: OpenBytes | None = None, aspect: float = 1.0) -> None:
        self.path = path
        self.open_bytes = open_bytes or partial(open_whole, path)
        self._damage, self._repeated = Damage(), set[int]()
        with self._explaining(), open_video(self.open_bytes) as (container, stream), self.open_bytes() as file:
            self._cut_short = is_cut_short(file, container.format.name)
            check_size(stream.codec_context.width, stream.codec_context.height, path)
            _, first = next(decode(stream, enumerate(packets_of(container, stream))), (0, None))
            if first is None:
                raise DamagedVideoError(NO_PICTURE)
            check_size(first.width, first.height, path)
            self.stored_size = first.width, first.height
            self._aspect = float(stream.sample_aspect_ratio or aspect)
            self._turn = turn_of(first)
            self.turned = self._turn != Turn()
            self._created = container.metadata.get("creation_time", "")
            self.fps = nominal_fps(stream)
            self.expected_frames = stream.frames or round((container.duration or 0) / av.time_base * self.fps) or None

    def read(self, start: int = 1) -> Iterator[tuple[float, Pixels]]:
        with self._explaining():
            if start > 1:
                yield from self._read_from(start, damaged=False)
            elif resume := (yield from self._read_until_damage()):
                yield from self._read_from(resume, damaged=True)

    def count(self) -> int:
        return len(self._timeline.times)

    def losses(self) -> list[str]:
        found = {
            losses.BAD_START: self._damage.bad_start,
            losses.LEFT_OUT: self._damage.suspect and self._timeline.leaves_frames_out,
            losses.repeated(self._repeated): bool(self._repeated),
            losses.CUT_SHORT: self._cut_short or self._damage.torn,
        }
        return [loss for loss, applies in found.items() if applies]

    def recorded_at(self) -> datetime:
        with suppress(ValueError, OverflowError):
            stated = datetime.fromisoformat(self._created)
            if stated.astimezone(UTC).year > 1970:  # A clock that was never set counts from 1904 or 1970.
                return stated.astimezone()
        return super().recorded_at()

    @cached_property
    def _timeline(self) -> Timeline:
        with self._explaining():
            return Timeline(self.open_bytes, self.fps)

    def _read_until_damage(self) -> Generator[tuple[float, Pixels], None, int | None]:
        """Needs no timeline. Returns the number of the frame from which one is needed, if any."""
        clock, stamps, last = Clock(self.fps), [], None
        damage = self._damage = Damage()

        def noted(packet: av.Packet) -> av.Packet:
            stamps.append(seconds(packet))
            return packet

        with open_video(self.open_bytes) as (container, stream):
            for number, frame in decode(stream, enumerate(map(noted, packets_of(container, stream, damage))), damage):
                if damage.lost:
                    break
                last = number
                yield clock.tick(stamps[number]), self._pixels(stream, frame)
        if not damage.suspect:
            return None
        return 1 if last is None else self._timeline.number_after(last)

    def _read_from(self, start: int, damaged: bool) -> Iterator[tuple[float, Pixels]]:
        for index, shown in enumerate(self._timeline.frames_from(start - 1, damaged), start - 1):
            if shown.repeated:
                self._repeated.add(index + 1)
            yield self._timeline.times[index], self._pixels(shown.stream, shown.frame)

    def _pixels(self, stream: av.VideoStream, frame: av.VideoFrame) -> Pixels:
        if (frame.width, frame.height) == self.stored_size:
            pixels = VideoPixels(frame, self._aspect)
        else:
            # Marks, reports and DICOM all take a clip to have one size.
            aspect = float(stream.codec_context.sample_aspect_ratio or 1)
            pixels = VideoPixels(frame, aspect).stretched(self.stored_size)
        return TurnedPixels(pixels, self._turn) if self.turned else pixels

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except SoundOnlyError as error:
            raise UnknownSourceError(f"{self.path} holds sound and no picture.") from error
        except (DamagedVideoError, av.FFmpegError) as error:
            problem = error if isinstance(error, DamagedVideoError) else "is damaged, cut short or not a video"
            with self.open_bytes() as file:
                if lacks_its_index(file):
                    problem = "is an MP4 that was cut short before its index, so no player can read it"
            raise EvmError(f"{self.path} {problem}. Copy or export it again.") from error
