"""Writes RGB frames as an H.264 video that any player opens."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

TICK = Fraction(1, 90000)


def write_video(path: Path, frames: Iterable[tuple[float, np.ndarray]], fps: float) -> None:
    """`frames` are (seconds, picture), all of one even width and height."""
    with av.open(path, "w") as container:
        rate = Fraction(fps).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, {"preset": "superfast", "crf": "20", "g": "50"}, time_base=TICK)
        last_tick = -1
        for seconds, rgb in frames:
            if last_tick < 0:
                stream.height, stream.width = rgb.shape[:2]
            frame = av.VideoFrame.from_ndarray(
                np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420), np.uint8), "yuv420p"
            )
            frame.pts = last_tick = max(last_tick + 1, round(seconds / TICK))
            frame.time_base = TICK
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
