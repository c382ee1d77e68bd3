"""Generated video for the benchmarks."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

HALF_HOUR = 45_000


def write_video(path: Path, images: Iterable[np.ndarray], size: tuple[int, int], gop: int) -> Path:
    with av.open(path, "w") as container:
        options = {"preset": "veryfast", "g": str(gop), "sc_threshold": "0", "b": f"{size[1] * 7}k"}
        stream = container.add_stream("libx264", 25, options, width=size[0], height=size[1])
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(cv2.resize(image, size))))
        container.mux(stream.encode(None))
    return path


def repeated(source: Path, target: Path, frames: int) -> Path:
    """A long video made of a short one's packets."""
    with av.open(source) as short, av.open(target, "w") as long:
        stream = long.add_stream_from_template(short.streams.video[0])
        packets = [each for each in short.demux() if each.size]
        for number in range(frames):
            lap, index = divmod(number, len(packets))
            old, new = packets[index], av.Packet(bytes(packets[index]))
            new.pts, new.dts = (round(25 * stamp * old.time_base) + lap * len(packets) for stamp in (old.pts, old.dts))
            new.time_base, new.stream, new.is_keyframe = Fraction(1, 25), stream, old.is_keyframe
            long.mux(new)
    return target


def decode(path: Path) -> int:
    """Bare decoding, on every core."""
    with av.open(path) as container:
        container.streams.video[0].codec_context.thread_type = "AUTO"
        return sum(1 for _ in container.decode(video=0))
