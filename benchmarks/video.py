"""Speed of reading, finding the field, seeking and live capture, on generated video."""

import tempfile
import time
from fractions import Fraction
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np

from evm_adapters.phantom import Phantom
from evm_platform import Host
from evm_platform.examination import open_examination
from evm_platform.field import FieldCutter
from evm_platform.reading import read_pictures

HOST = Host.installed()
HALF_HOUR = 45_000


def write_video(path: Path, images: list[np.ndarray], size: tuple[int, int], gop: int) -> Path:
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


def timed(work) -> tuple[float, float]:
    """Milliseconds on the clock and of CPU."""
    clock, cpu = time.perf_counter(), time.process_time()
    work()
    return 1000 * (time.perf_counter() - clock), 1000 * (time.process_time() - cpu)


def reading(path: Path, frames: int) -> None:
    def bare() -> None:
        with av.open(path) as container:
            container.streams.video[0].thread_type = "AUTO"
            sum(1 for _ in container.decode(video=0))

    decoding = timed(bare)
    ours = timed(lambda: sum(1 for _ in read_pictures(open_examination(path, HOST))))
    figure = f"{decoding[0] / ours[0]:.2f} ({1000 * frames / ours[0]:.0f} frames/s)"
    cpu = f"{ours[1] / frames:.1f} against {decoding[1] / frames:.1f} ms of CPU a frame"
    print(f"| 1080p H.264 to pictures, as a share of bare decoding | {figure} | 0.5 for all of indexing | {cpu} |")


def field(path: Path) -> None:
    cutter, extra = FieldCutter(), []
    for frame in open_examination(path, HOST).frames():
        scale = partial(frame.pixels.scaled, (0, 0, 1080, 1080), (448, 448))
        scale()  # Both timings then find the frame in the processor's cache.
        started = time.thread_time()
        cutter.cut(frame)
        cut = time.thread_time()
        scale()
        extra.append((cut - started) - (time.thread_time() - cut))
    print(f"| Field finder, beyond scaling | {1000 * np.mean(extra):.2f} ms | 0.5 ms | mean CPU a 1080p frame |")


def seeking(path: Path, label: str) -> None:
    (clip,) = open_examination(path, HOST).clips
    first, _ = timed(clip.count)
    starts = np.random.default_rng(0).integers(2, HALF_HOUR, 30).tolist()
    clock, cpu = np.max([timed(lambda start=start: next(clip.read(start))[1].rgb()) for start in starts], axis=0)
    method = f"slowest of 30 ({cpu:.0f} ms of CPU), after {first / 1000:.1f} s to index"
    print(f"| Any frame of 30 minutes, {label} | {clock:.0f} ms | 200 ms | {method} |")
    path.unlink()


def capture(path: Path, label: str) -> None:
    examination = open_examination(f"replay:{path}", HOST)
    examination.clips[0].record_to(path.with_suffix(".recording.ts"))
    _, cpu = timed(lambda: sum(1 for _ in read_pictures(examination)))
    status = examination.clips[0].status()
    method = f"{status.captured} frames replayed, {status.dropped} dropped, {status.lost} lost"
    print(f"| Live {label}: decode, record and cut | {cpu / status.captured:.0f} ms of CPU | under 40 ms | {method} |")


def main() -> None:
    film = Phantom(frames=100, sites=2, size=(960, 540)).diagnostic
    images = [film[index] for index in range(100)]
    print("| Measure | Figure | Goal | Method |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        full = write_video(folder / "1080.mp4", images, (1920, 1080), 25)
        small = write_video(folder / "720.mp4", images, (1280, 720), 100)
        longer = repeated(full, folder / "longer.mp4", 800)
        reading(longer, 800)
        field(longer)
        seeking(repeated(full, folder / "long.mp4", HALF_HOUR), "1080p MP4, a key frame each second")
        seeking(repeated(small, folder / "long.ts", HALF_HOUR), "720p MPEG-TS, a key frame every 4 s")
        capture(small, "720p")
        capture(full, "1080p")


if __name__ == "__main__":
    main()
