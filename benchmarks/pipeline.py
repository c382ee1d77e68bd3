"""Speed of `evm index` and `evm retarget`, as whole commands, on generated video."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from _video import decode, repeated, write_video

from evm_adapters.phantom import Phantom
from evm_platform.base.tables import write_table

EVM = Path(sys.executable).with_name("evm")
PEAK_OF_CHILD = (
    "import resource as r, subprocess, sys; subprocess.check_output(sys.argv[1:]); print(r.getrusage(-1)[2])"
)
"""A small go-between, since a process inherits the peak memory of the one that starts it."""
FULL_HD = (1920, 1080)


def evm(*words: object) -> tuple[float, float]:
    """Seconds, and peak memory in MB."""
    started = time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-c", PEAK_OF_CHILD, EVM, *map(str, words)])
    return time.perf_counter() - started, int(peak) / 1024


def row(measure: str, figure: str, goal: str, method: str) -> None:
    print(f"| {measure} | {figure} | {goal} | {method} |", flush=True)


def case(folder: Path, phantom: Phantom, size: tuple[int, int]) -> Path:
    """The phantom's examinations as H.264 of that size."""
    folder.mkdir()
    scale = size[0] / phantom.size[0]
    write_video(folder / "earlier.mp4", phantom.diagnostic, size, 25)
    write_video(folder / "later.mp4", phantom.surveillance, size, 25)
    marks = [(mark.site, mark.frame, mark.x * scale, mark.y * scale) for mark in phantom.diagnostic.marks]
    write_table(folder / "sites.csv", ["site", "frame", "x", "y"], marks)
    return folder


def retarget(folder: Path, method: str) -> tuple[float, str, str]:
    """Frames a second, the 95th percentile, and what else is worth saying."""
    baseline, out = folder / f"{method}.evm", folder / method
    evm("index", folder / "earlier.mp4", "--method", method, "-o", baseline)
    marking, _ = evm("mark", baseline, "--sites", folder / "sites.csv")
    seconds, memory = evm("retarget", baseline, folder / "later.mp4", "-o", out)
    result = json.loads((out / "result.json").read_text(encoding="utf-8"))
    frames = result["examination"]["clips"][0]["frames"]
    note = (
        f"{frames} frames, {memory:.0f} MB; marking took {marking:.1f} s, baseline {baseline.stat().st_size >> 20} MB"
    )
    return frames / seconds, f"{result['timings']['frame_ms_p95']:.0f} ms", note


def retargeting(scratch: Path) -> Path:
    changed = {"change": 0.3, "turn": 50, "probes": 2}
    small = case(scratch / "small", Phantom(seed=21, frames=850, sites=5, **changed), (640, 480))
    (ours, slow_frames, note), (peer, _, _) = retarget(small, "default"), retarget(small, "retrieve-verify")
    row(
        "`retarget`, `default` over `retrieve-verify`",
        f"{ours / peer:.1f} x ({ours:.0f} and {peer:.1f} frames/s)",
        "15 x",
        "640 x 480, 5 sites",
    )
    row("A frame at the 95th percentile, 5 sites", slow_frames, "40 ms", note)
    _, slow_frames, note = retarget(
        case(scratch / "many", Phantom(seed=22, frames=850, sites=20, **changed), (640, 480)), "default"
    )
    row("A frame at the 95th percentile, 20 sites", slow_frames, "40 ms", note)
    large = case(scratch / "large", Phantom(seed=23, frames=850, sites=5, size=(960, 540), **changed), FULL_HD)
    rate, slow_frames, note = retarget(large, "default")
    row("`retarget` on 1080p H.264", f"{rate:.0f} frames/s, {slow_frames}", "50 frames/s, 40 ms", note)
    return large / "earlier.mp4"


def indexing(scratch: Path, video: Path, long: bool) -> None:
    short, baseline = repeated(video, scratch / "3-minutes.mp4", 4_500), scratch / "baseline.evm"
    started = time.perf_counter()
    bare = decode(short) / (time.perf_counter() - started)
    for method, goal in (("evm", 0.5), ("default", 0.25)):
        seconds, memory = evm("index", short, "--method", method, "-o", baseline)
        figure = f"{4_500 / seconds / bare:.2f} ({4_500 / seconds:.0f} and {bare:.0f} frames/s)"
        row(f"`index` with `{method}`, over bare decoding", figure, str(goal), f"3 minutes of 1080p, {memory:.0f} MB")
    if long:
        longer, memory = evm("index", repeated(video, scratch / "30-minutes.mp4", 45_000), "-o", baseline)
        figure = f"{longer / seconds:.1f} x, {memory:.0f} MB"
        row(
            "`index`, 30 minutes over 3",
            figure,
            "12 x, 2 GB",
            f"{longer:.0f} s, baseline {baseline.stat().st_size >> 20} MB",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--short", action="store_true", help="Leave out the 30-minute examination.")
    options = parser.parse_args()
    print("| Measure | Figure | Goal | Method |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        indexing(Path(scratch), retargeting(Path(scratch)), not options.short)


if __name__ == "__main__":
    main()
