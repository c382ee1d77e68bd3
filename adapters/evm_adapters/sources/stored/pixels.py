"""A decoded video frame, converted to RGB only as far as it is needed."""

from functools import cache, cached_property
from typing import cast

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from evm_adapters.sources.stored.combing import COLUMNS_SAMPLED, is_combed
from evm_platform.examination.clips import DEFAULT_FPS
from evm_platform.examination.frames import Box, Pixels, resize

PLANAR_FORMATS = {f"yuv{full}{chroma}p" for full in ("", "j") for chroma in (420, 422, 444, 411)}
BT601, BT709, BT2020 = (0.299, 0.114), (0.2126, 0.0722), (0.2627, 0.0593)
LUMA_WEIGHTS = {1: BT709, 5: BT601, 6: BT601, 9: BT2020}
"""Red's and blue's share of luma, by H.273 matrix code."""
MATRIX_709, UNSPECIFIED, MATRIX_601 = 1, 2, 6
HD_WIDTH, HD_HEIGHT = 1280, 720
HIGHEST_FPS = 1000


class VideoPixels(Pixels):
    """Of an interlaced frame, whether it is flagged or only shows combing, only the even lines are used.

    That needs no neighbouring frame, so a frame is the same picture however it is reached.
    """

    def __init__(self, frame: av.VideoFrame, aspect: float = 1.0) -> None:
        self.frame, self.aspect = frame, aspect
        self.width, self.height = frame.width, frame.height
        if frame.colorspace == UNSPECIFIED and not frame.format.is_rgb:
            # Players take untagged HD for BT.709, and FFmpeg's conversion would take it for BT.601.
            frame.colorspace = MATRIX_709 if frame.width >= HD_WIDTH or frame.height >= HD_HEIGHT else MATRIX_601
        self._planar = frame.format.name in PLANAR_FORMATS and frame.colorspace in LUMA_WEIGHTS
        self._rgb: np.ndarray | None = None

    @cached_property
    def interlaced(self) -> bool:
        return self.frame.interlaced_frame or is_combed(self._luma())

    @property
    def _line_step(self) -> int:
        return 2 if self.interlaced else 1

    def stretched(self, size: tuple[int, int]) -> "VideoPixels":
        """The same picture, counted in another size. Its aspect keeps its shape true."""
        stretched = VideoPixels(self.frame, self.aspect * (self.width * size[1] / (self.height * size[0])))
        stretched.width, stretched.height = size
        return stretched

    def rgb(self) -> np.ndarray:
        if self._rgb is None:
            size = self.width, self.height
            if self._planar and self._line_step > 1:
                self._rgb = self.scaled((0, 0, *size), size)
            else:
                # A frame's own reformatter is not safe to share, and live frames are read by several threads.
                converted = VideoReformatter().reformat(self.frame, format="rgb24", threads=1)
                self._rgb = resize(converted.to_ndarray()[:: self._line_step], size)
        return self._rgb

    def scaled(self, box: Box, size: tuple[int, int]) -> np.ndarray:
        """Crops and shrinks the planes first, so that few pixels go through the colour conversion."""
        if not self._planar:
            return super().scaled(box, size)
        frame = self.frame
        yuv = cv2.merge([resize(self._crop(plane, box), size) for plane in frame.planes])
        full_range = frame.color_range == ColorRange.JPEG or frame.format.name.startswith("yuvj")
        return cv2.transform(yuv, _yuv_to_rgb(*LUMA_WEIGHTS[frame.colorspace], full_range))

    def _luma(self) -> np.ndarray:
        frame = self.frame
        if frame.format.name not in PLANAR_FORMATS:
            size = min(frame.width, COLUMNS_SAMPLED), frame.height
            frame = VideoReformatter().reformat(frame, *size, "gray", interpolation="POINT", threads=1)
        return _samples(frame.planes[0])[:, : frame.width]

    def _crop(self, plane: av.video.plane.VideoPlane, box: Box) -> np.ndarray:
        left, top, width, height = box
        samples = _samples(plane)[:: self._line_step]
        return samples[_part(top, height, len(samples) / self.height), _part(left, width, plane.width / self.width)]


def nominal_fps(stream: av.VideoStream) -> float:
    rates = stream.average_rate, stream.guessed_rate
    return next((float(rate) for rate in rates if rate and 0 < rate <= HIGHEST_FPS), DEFAULT_FPS)


def _samples(plane: av.video.plane.VideoPlane) -> np.ndarray:
    """Its lines, with their padding."""
    return np.frombuffer(cast(bytes, plane), np.uint8).reshape(plane.height, -1)


def _part(start: int, length: int, scale: float) -> slice:
    first = int(start * scale)
    return slice(first, max(first + 1, round((start + length) * scale)))


@cache
def _yuv_to_rgb(red: float, blue: float, full_range: bool) -> np.ndarray:
    green = 1 - red - blue
    from_u, from_v = 2 * (1 - blue), 2 * (1 - red)
    matrix = np.array([[1, 0, from_v], [1, -from_u * blue / green, -from_v * red / green], [1, from_u, 0]])
    if not full_range:
        matrix *= (255 / 219, 255 / 224, 255 / 224)
    return np.column_stack([matrix, -matrix @ (0 if full_range else 16, 128, 128)])
