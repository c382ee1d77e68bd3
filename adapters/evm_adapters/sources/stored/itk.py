"""A MetaImage or NRRD file as a clip: its third axis counts frames."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from evm_adapters.sources.stored.depth import eight_bit
from evm_platform.base.errors import EvmError
from evm_platform.examination.clips import Clip
from evm_platform.examination.frames import ArrayPixels, Pixels, check_size

MOST_UNPACKED_BYTES = 1 << 30
"""ITK reads parts only of uncompressed MetaImage; anything else it unpacks whole."""
PART_BYTES = 32 << 20
LONGEST_HEADER = 32 << 20
DATA_FILE = re.compile(rb"^\s*(?:ElementDataFile|data ?file)\s*[=:]\s*(.*?)\s*$", re.MULTILINE | re.IGNORECASE)
COMPRESSED = re.compile(rb"^\s*CompressedData\s*[=:]\s*[Tt1]", re.MULTILINE)


class ItkClip(Clip):
    path: Path

    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as file:
            header = file.read(LONGEST_HEADER)
        if (data_file := DATA_FILE.search(header)) and re.search(rb"[/\\%]|^LIST", data_file[1]):
            raise EvmError(f"{path} must keep its pixels inside it, or in one file beside it. Save it as one file.")
        self._nrrd = header.startswith(b"NRRD")
        with self._reader() as reader:
            self._size, spacing, channels = reader.GetSize(), reader.GetSpacing(), reader.GetNumberOfComponents()
            if len(self._size) not in (2, 3) or channels not in (1, 3, 4) or not min(self._size):
                raise EvmError(f"{path} is not a sequence of grey or colour pictures along its last axis.")
            frame_bytes = sitk.Image([1, 1], reader.GetPixelID()).GetSizeOfPixelComponent() * channels
        check_size(self._size[0], self._size[1], path)
        frame_bytes *= self._size[0] * self._size[1]
        whole = self._nrrd or COMPRESSED.search(header)
        if whole and frame_bytes * self.count() > MOST_UNPACKED_BYTES:
            raise EvmError(f"{path} unpacks to over 1 GB, which is the limit. Save it as uncompressed MetaImage.")
        self._frames_at_once = self.count() if whole else max(1, PART_BYTES // frame_bytes)
        self._aspect = abs(spacing[0] / spacing[1]) if spacing[0] and spacing[1] else 1.0
        self.still, self.expected_frames = self.count() == 1, self.count()

    def read(self, start: int = 1) -> Iterator[tuple[float, Pixels]]:
        for first in range(start - 1, self.count(), self._frames_at_once):
            count = min(self._frames_at_once, self.count() - first)
            with self._reader() as reader:
                if not self.still:
                    reader.SetExtractIndex([0, 0, first])
                    reader.SetExtractSize([*self._size[:2], count])
                part = reader.Execute()
            frames = sitk.GetArrayViewFromImage(part).reshape(count, self._size[1], self._size[0], -1)
            for index, frame in enumerate(frames, first):
                samples = np.array(frame[..., 0] if frame.shape[2] == 1 else frame[..., :3])
                yield index / self.fps, ArrayPixels(eight_bit(samples), self._aspect)

    def count(self) -> int:
        return math.prod(self._size[2:])

    @contextmanager
    def _reader(self) -> Iterator[sitk.ImageFileReader]:
        reader = sitk.ImageFileReader()
        reader.SetImageIO("NrrdImageIO" if self._nrrd else "MetaImageIO")
        reader.SetFileName(str(self.path))
        try:
            reader.ReadImageInformation()
            yield reader
        except RuntimeError as error:
            raise EvmError(f"{self.path} is damaged, cut short or lacks its data file. Export it again.") from error
