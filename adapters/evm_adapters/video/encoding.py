"""Writes H.264: for reports, for DICOM objects and for recordings."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import OutputContainer
from av.video.frame import PictureType

TICK = Fraction(1, 90000)


def write_video(path: Path, frames: Iterable[tuple[float, np.ndarray]], fps: float) -> None:
    """A video that any player opens. `frames` are (seconds, RGB picture), all of one even width and height."""
    with av.open(path, "w") as container:
        write_pictures(container, frames, fps, {"preset": "superfast", "crf": "20", "g": "50"})


def write_pictures(
    container: OutputContainer, pictures: Iterable[tuple[float, np.ndarray]], fps: float, options: dict[str, str]
) -> int:
    """Encode (seconds, RGB picture) with libx264's `options`, and return how many there were."""
    frames = ((seconds, _planar(rgb)) for seconds, rgb in pictures)
    seconds, first = next(frames)
    # OpenCV's conversion is BT.601, which players do not assume of large frames.
    stream = h264_stream(container, (first.width, first.height), fps, options | {"colorspace": "smpte170m"})
    return write_frames(container, stream, chain([(seconds, first)], frames))


def h264_stream(
    container: OutputContainer, size: tuple[int, int], fps: float, options: dict[str, str]
) -> av.VideoStream:
    stream = container.add_stream("libx264", Fraction(fps).limit_denominator(1001), options, time_base=TICK)
    stream.codec_context.width, stream.codec_context.height = size
    return stream


def write_frames(
    container: OutputContainer, stream: av.VideoStream, frames: Iterable[tuple[float, av.VideoFrame]]
) -> int:
    """Encode each frame at its own time, and return how many there were."""
    count, tick = 0, -1
    for seconds, frame in frames:
        tick = max(tick + 1, round(seconds / TICK))
        frame.pts, frame.time_base = tick, TICK
        frame.pict_type = PictureType.NONE  # A decoded frame would otherwise dictate the new key frames.
        container.mux(stream.encode(frame))
        count += 1
    container.mux(stream.encode())
    return count


def _planar(rgb: np.ndarray) -> av.VideoFrame:
    planes = np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420), np.uint8)
    return av.VideoFrame.from_ndarray(planes, "yuv420p")
