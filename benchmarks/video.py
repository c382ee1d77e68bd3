"""Speed of finding the field, seeking and live capture, on generated video."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from _video import HALF_HOUR, repeated, write_video

from evm_adapters.phantom import Phantom
from evm_platform import Host
from evm_platform.examination import open_examination
from evm_platform.examination.field import FieldCutter
from evm_platform.reading import read_pictures

HOST = Host.installed()


def timed(work) -> tuple[float, float]:
    """Milliseconds on the clock and of CPU."""
    clock, cpu = time.perf_counter(), time.process_time()
    work()
    return 1000 * (time.perf_counter() - clock), 1000 * (time.process_time() - cpu)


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
        field(longer)
        seeking(repeated(full, folder / "long.mp4", HALF_HOUR), "1080p MP4, a key frame each second")
        seeking(repeated(small, folder / "long.ts", HALF_HOUR), "720p MPEG-TS, a key frame every 4 s")
        capture(small, "720p")
        capture(full, "1080p")


if __name__ == "__main__":
    main()
