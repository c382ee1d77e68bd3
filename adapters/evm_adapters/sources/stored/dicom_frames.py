"""A DICOM object whose frames are stored one by one: uncompressed, RLE or any kind of JPEG."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
from pydicom import Dataset, uid

from evm_adapters.dicom.fragments import DamagedDicomError, Span, open_spans
from evm_adapters.dicom.header import aspect_of, frame_times
from evm_adapters.sources.stored import losses
from evm_adapters.sources.stored.combing import is_combed
from evm_adapters.sources.stored.dicom_pixels import decode_frame
from evm_platform.base.errors import EvmError
from evm_platform.examination.clips import MAX_FRAMES, Clip
from evm_platform.examination.frames import ArrayPixels, Pixels, check_size, resize

JPEG_STARTS = b"\xff\xd8\xff", b"\xff\x4f\xff", b"\0\0\0\x0cjP"
BYTES_A_PIXEL = (1, 2, 3, 6)


class DicomFramesClip(Clip):
    path: Path

    def __init__(self, path: Path, header: Dataset, syntax: uid.UID, spans: list[Span]) -> None:
        check_size(header.Columns, header.Rows, path)
        self.path, self._header, self._syntax = path, header, syntax
        if not syntax.is_encapsulated:
            self._frames = _frames(header, *spans)
        elif syntax == uid.RLELossless or header.get("NumberOfFrames") == len(spans) > 1:
            self._frames = [[fragment] for fragment in spans]
        else:
            self._frames = _joined_fragments(path, spans)
        # Big endian swaps each pair of 8-bit samples, if they are stored as words.
        self._swapped = not syntax.is_little_endian and header.BitsAllocated == 8 and _holds_words(path, spans[0])
        self._bad: set[int] = set()
        if not self._frames:
            raise DamagedDicomError("holds no whole frame")
        self._times, self._aspect = frame_times(header, self.count()), aspect_of(header)
        self.still, self.expected_frames = self.count() == 1, self.count()
        self.fps = self.count() / self._times[-1]

    def read(self, start: int = 1) -> Iterator[tuple[float, Pixels]]:
        for index in range(start - 1, self.count()):
            image = self._picture(index)
            if not self.still and is_combed(image if image.ndim == 2 else image[..., 1]):
                image = resize(image[::2], (image.shape[1], image.shape[0]))
            yield self._times[index], ArrayPixels(image, self._aspect)

    def count(self) -> int:
        return len(self._frames)

    def losses(self) -> list[str]:
        return [losses.repeated({index + 1 for index in self._bad})] if self._bad else []

    def _picture(self, index: int) -> np.ndarray:
        """For a frame that cannot be decoded, the last one before it that can. For the first frame, the second."""
        problem = "has a first frame that cannot be decoded"
        for candidate in chain(range(index, -1, -1), range(1, min(2, self.count()))):
            if candidate not in self._bad or candidate == 0:
                try:
                    return decode_frame(self._stored(candidate), self._header, self._syntax)
                except Exception as error:  # pydicom passes on whatever its decoders raise.
                    self._bad.add(candidate)
                    problem = str(error) if isinstance(error, DamagedDicomError) else problem
        raise EvmError(f"{self.path} {problem}. Export it again.")

    def _stored(self, index: int) -> bytes:
        spans = self._frames[index]
        if not self._swapped:
            with open_spans(self.path, spans) as frame:
                return frame.read()
        ((start, length),) = spans
        ((first_start, _),) = self._frames[0]
        odd = (start - first_start) % 2
        with open_spans(self.path, [(start - odd, length + odd + (length + odd) % 2)]) as words:
            return np.frombuffer(words.read(), np.uint16).byteswap().tobytes()[odd : odd + length]


def _holds_words(path: Path, pixel_data: Span) -> bool:
    with open_spans(path, [(pixel_data[0] - 8, 2)]) as value_representation:
        return value_representation.read() == b"OW"


def _frames(header: Dataset, pixel_data: Span) -> list[list[Span]]:
    start, length = pixel_data
    samples = 2 if header.PhotometricInterpretation == "YBR_FULL_422" else header.SamplesPerPixel
    size = header.Rows * header.Columns * samples * header.BitsAllocated // 8
    stated = int(header.get("NumberOfFrames") or 1)
    pixels = header.Rows * header.Columns * stated
    if length - size * stated not in (0, 1) and any(length - each * pixels in (0, 1) for each in BYTES_A_PIXEL):
        # A converter has left the old header. What the samples now are, such as RGB or YBR_FULL, nothing says.
        raise DamagedDicomError(
            f"has {length // pixels} bytes a pixel, which does not fit its Photometric Interpretation, "
            f"{str(header.PhotometricInterpretation)[:16]!r}, so its colours cannot be known"
        )
    if length % size > 1 and length // size != stated:
        raise DamagedDicomError("has pixel data that does not fit its picture size")
    if length // size > MAX_FRAMES:
        raise DamagedDicomError(f"has over {MAX_FRAMES:,} frames, which is the limit")
    return [[(start + index * size, size)] for index in range(length // size)]


def _joined_fragments(path: Path, fragments: list[Span]) -> list[list[Span]]:
    """Offset tables are often empty or wrong, so a frame is known by how its first fragment begins."""
    frames: list[list[Span]] = []
    with path.open("rb") as file:
        for fragment in fragments:
            file.seek(fragment[0])
            if not frames or file.read(8).startswith(JPEG_STARTS):
                frames.append([])
            frames[-1].append(fragment)
    return frames
