"""A DICOM object whose frames are stored one by one: uncompressed, RLE or any kind of JPEG."""

import io
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate
from pydicom.pixels import apply_color_lut, as_pixel_options, get_decoder

from evm_adapters.dicom.fragments import DamagedDicomError, Span, open_spans
from evm_adapters.dicom.header import aspect_of, frame_times
from evm_adapters.sources.stored.depth import eight_bit
from evm_platform.base.errors import EvmError
from evm_platform.examination.clips import MAX_FRAMES, Clip
from evm_platform.examination.frames import ArrayPixels, Pixels, check_size

JPEG_STARTS = b"\xff\xd8\xff", b"\xff\x4f\xff", b"\0\0\0\x0cjP"
FRAME_SYNTAXES = {
    uid.ImplicitVRLittleEndian: "",
    uid.ExplicitVRLittleEndian: "",
    uid.ExplicitVRBigEndian: "",
    uid.RLELossless: "pydicom",
    uid.JPEGBaseline8Bit: "pillow",
    uid.JPEGExtended12Bit: "pillow",
    uid.JPEG2000Lossless: "pillow",
    uid.JPEG2000: "pillow",
    uid.JPEGLossless: "gdcm",
    uid.JPEGLosslessSV1: "gdcm",
    uid.JPEGLSLossless: "gdcm",
    uid.JPEGLSNearLossless: "gdcm",
}
"""Each with the pydicom plugin that decodes it."""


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
        if not self._frames:
            raise DamagedDicomError("holds no whole frame")
        self._times, self._aspect = frame_times(header, self.count()), aspect_of(header)
        self.still, self.expected_frames = self.count() == 1, self.count()
        self.fps = self.count() / self._times[-1]

    def read(self, start: int = 1) -> Iterator[tuple[float, Pixels]]:
        for index in range(start - 1, self.count()):
            with open_spans(self.path, self._frames[index]) as frame:
                stored = frame.read()
            try:
                pixels = ArrayPixels(self._decode(stored), self._aspect)
            except Exception as error:  # pydicom passes on whatever its decoders raise.
                raise EvmError(f"Frame {index + 1} of {self.path} cannot be decoded. Export it again.") from error
            yield self._times[index], pixels

    def count(self) -> int:
        return len(self._frames)

    def _decode(self, stored: bytes) -> np.ndarray:
        header = self._header
        options = as_pixel_options(header, number_of_frames=1, extended_offsets=None, pixel_keyword="PixelData")
        options["pixel_vr"] = "OB" if header.BitsAllocated <= 8 else "OW"
        plugin = FRAME_SYNTAXES[self._syntax]
        if plugin == "pillow":
            _check_size(stored, header)
        source = encapsulate([stored]) if self._syntax.is_encapsulated else stored
        decode = partial(get_decoder(self._syntax).as_array, source, decoding_plugin=plugin, **options)
        if plugin == "gdcm":
            from evm_adapters.sources.stored.isolation import isolated

            decode = partial(isolated, decode)
        samples, _ = decode()
        if header.PhotometricInterpretation == "PALETTE COLOR":
            return eight_bit(apply_color_lut(samples, header)[..., :3])
        levels = eight_bit(samples, header.BitsStored if header.BitsStored < header.BitsAllocated else None)
        return 255 - levels if header.PhotometricInterpretation == "MONOCHROME1" else levels


def _check_size(stored: bytes, header: Dataset) -> None:
    """A few damaged bytes can claim a picture that would take gigabytes to decode."""
    with (
        warnings.catch_warnings(action="ignore"),
        Image.open(io.BytesIO(stored), formats=("JPEG", "JPEG2000")) as image,
    ):
        if image.size != (header.Columns, header.Rows):
            raise DamagedDicomError("has a frame of another size than it states")


def _frames(header: Dataset, pixel_data: Span) -> list[list[Span]]:
    start, length = pixel_data
    samples = 2 if header.PhotometricInterpretation == "YBR_FULL_422" else header.SamplesPerPixel
    size = header.Rows * header.Columns * samples * header.BitsAllocated // 8
    if length % size > 1 and length // size != int(header.get("NumberOfFrames") or 1):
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
