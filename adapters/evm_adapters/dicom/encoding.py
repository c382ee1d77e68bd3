"""Encodes decoded frames as pixel data. Every frame keeps its number, and every pixel its place."""

import io
import math
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO

import av
import numpy as np
from PIL import Image
from pydicom import uid

from evm_adapters.dicom.images import PixelData
from evm_adapters.video.encoding import write_pictures
from evm_platform.base.errors import EvmError
from evm_platform.examination.frames import Pixels

JPEG_QUALITY = 90
H264_LEVELS = (("4.1", 8192, 245_760, uid.MPEG4HP41), ("4.2", 8704, 522_240, uid.MPEG4HP422D))
"""Each level's most macroblocks a frame and a second (H.264, table A-1), and its transfer syntax."""
X264_OPTIONS = {
    "preset": "ultrafast",
    "crf": "20",
    "g": "50",
    "maxrate": "50M",
    "bufsize": "50M",
    "x264-params": "8x8dct=1",  # It makes the stream High Profile, as its transfer syntax says.
}


def encode_still(pixels: Pixels, lossy: bool = False) -> PixelData:
    """Uncompressed. `lossy` says that the picture is known to have been through lossy compression."""
    data = pixels.rgb().tobytes()
    size = pixels.width, pixels.height
    return PixelData(
        uid.ExplicitVRLittleEndian, io.BytesIO(data), [len(data)], *size, aspect=pixels.aspect, lossy=lossy
    )


def encode_video(frames: Iterator[tuple[float, Pixels]], fps: float, file: IO[bytes]) -> PixelData:
    """H.264 where a transfer syntax allows it. Odd sides, oblong pixels and very large frames become JPEG frames.

    The frames pass at the even rate that the header states, since viewers find frame N by that.
    """
    start, first = next(frames)
    size = first.width, first.height
    alike = of_one_size(chain([(start, first)], frames))
    images = ((index / fps, pixels.rgb()) for index, (_, pixels) in enumerate(alike))
    blocks = math.ceil(first.width / 16) * math.ceil(first.height / 16)
    if first.aspect == 1 and first.width % 2 == first.height % 2 == 0:
        for level, a_frame, a_second, syntax in H264_LEVELS:
            if blocks <= a_frame and blocks * fps <= a_second:
                with av.open(file, "w", format="mp4") as container:
                    count = write_pictures(container, images, fps, X264_OPTIONS | {"level": level})
                return PixelData(syntax, file, [file.seek(0, io.SEEK_END)], *size, count, fps)
    lengths = [file.write(_jpeg(image)) for _, image in images]
    return PixelData(uid.JPEGBaseline8Bit, file, lengths, *size, len(lengths), fps, first.aspect)


def of_one_size(frames: Iterable[tuple[float, Pixels]]) -> Iterator[tuple[float, Pixels]]:
    sizes = set()
    for number, (time, pixels) in enumerate(frames, 1):
        sizes.add((pixels.width, pixels.height))
        if len(sizes) > 1:
            raise EvmError(f"A clip changes size at its frame {number}, which DICOM cannot hold. Split it there.")
        yield time, pixels


def _jpeg(image: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(image).save(buffer, "JPEG", quality=JPEG_QUALITY, subsampling="4:2:2")
    return buffer.getvalue()
