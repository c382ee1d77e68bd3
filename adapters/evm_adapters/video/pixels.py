"""A decoded video frame, converted to RGB only as far as it is needed."""

from functools import cache, cached_property

import av
import cv2
import numpy as np

from evm_platform.frames import Box, Pixels, resize

PLANAR_FORMATS = {f"yuv{full}{chroma}p" for full in ("", "j") for chroma in (420, 422, 444, 411)}
FULL_RANGE = 2
BT601, BT709, BT2020 = (0.299, 0.114), (0.2126, 0.0722), (0.2627, 0.0593)
LUMA_WEIGHTS = {1: BT709, 2: BT601, 5: BT601, 6: BT601, 9: BT2020}
"""Red's and blue's share of luma, by H.273 matrix code. Code 2, unspecified, is BT.601 in FFmpeg too."""


class VideoPixels(Pixels):
    def __init__(self, frame: av.VideoFrame, aspect: float = 1.0) -> None:
        self.frame, self.aspect = frame, aspect
        self.width, self.height = frame.width, frame.height

    def rgb(self) -> np.ndarray:
        return self._rgb

    @cached_property
    def _rgb(self) -> np.ndarray:
        return np.ascontiguousarray(
            av.video.reformatter.VideoReformatter().reformat(self.frame, format="rgb24", threads=1).to_ndarray()
        )

    def scaled(self, box: Box, size: tuple[int, int]) -> np.ndarray:
        """Crops and shrinks the planes first, so that few pixels go through the colour conversion."""
        frame = self.frame
        if frame.format.name not in PLANAR_FORMATS or frame.colorspace not in LUMA_WEIGHTS:
            return super().scaled(box, size)
        yuv = cv2.merge([resize(self._crop(plane, box), size) for plane in frame.planes])
        full_range = frame.color_range == FULL_RANGE or frame.format.name.startswith("yuvj")
        return cv2.transform(yuv, _yuv_to_rgb(*LUMA_WEIGHTS[frame.colorspace], full_range))

    def _crop(self, plane: av.video.plane.VideoPlane, box: Box) -> np.ndarray:
        left, top, width, height = box
        across, down = round(self.width / plane.width), round(self.height / plane.height)
        samples = np.frombuffer(plane, np.uint8).reshape(plane.height, plane.line_size)
        return samples[top // down : -(-(top + height) // down), left // across : -(-(left + width) // across)]


@cache
def _yuv_to_rgb(red: float, blue: float, full_range: bool) -> np.ndarray:
    green = 1 - red - blue
    from_u, from_v = 2 * (1 - blue), 2 * (1 - red)
    matrix = np.array([[1, 0, from_v], [1, -from_u * blue / green, -from_v * red / green], [1, from_u, 0]])
    if not full_range:
        matrix *= (255 / 219, 255 / 224, 255 / 224)
    return np.column_stack([matrix, -matrix @ (0 if full_range else 16, 128, 128)])
