"""A frame source: .npy files of frames x height x width x 3."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from evm_platform.sdk import ArrayPixels, Clip, EvmError, Pixels, Source


class MyClip(Clip):
    """Set `identity` too, if the file names its patient."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._frames = np.load(path, mmap_mode="r")
        except (ValueError, EOFError) as error:
            raise EvmError(f"{path} is not a NumPy array. Save it again with numpy.save.") from error
        self.expected_frames = len(self._frames)

    def read(self, start: int = 1) -> Iterator[tuple[float, Pixels]]:
        """Frames count from 1. Never hold them all in memory."""
        for position in range(start - 1, len(self._frames)):
            yield position / self.fps, ArrayPixels(np.array(self._frames[position]))


class MySource(Source):
    def claims(self, location: str) -> bool:
        return location.lower().endswith(".npy")

    def open(self, location: str, open_other: Callable[[str], list[Clip]]) -> list[Clip]:
        return [MyClip(Path(location))]
