"""A video file as a clip."""

from collections.abc import Iterator
from pathlib import Path

import av

from evm_adapters.video.pixels import VideoPixels
from evm_platform.errors import EvmError
from evm_platform.examination import DEFAULT_FPS, Clip
from evm_platform.frames import Pixels


class VideoClip(Clip):
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            with av.open(str(path)) as container:
                stream = container.streams.video[0]
                self.fps = float(stream.average_rate or DEFAULT_FPS)
                self.expected_frames = stream.frames or None
        except (av.FFmpegError, IndexError) as error:
            raise EvmError(f"{path} is not a video that can be read.") from error

    def read(self, start: int = 1) -> Iterator[tuple[float, Pixels]]:
        with av.open(str(self.path)) as container:
            stream = container.streams.video[0]
            stream.thread_type = "AUTO"
            for position, frame in enumerate(container.decode(stream)):
                if position + 1 >= start:
                    yield position / self.fps, VideoPixels(frame, float(stream.sample_aspect_ratio or 1))
