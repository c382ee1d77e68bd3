"""How long the demo takes, and how the reporters' time grows with the examination."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import cycle
from pathlib import Path

import evm_platform
from evm_adapters.phantom import Phantom
from evm_platform.examination.frames import Moment
from evm_platform.pipeline.reporting import write_reports
from evm_platform.pipeline.retarget.reporter import Reporter
from evm_platform.pipeline.retarget.results import Run
from evm_platform.registry.plugin import create

FPS = 25


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def repeated(run: Run, times: int) -> Run:
    """The run's results over and over, as a longer examination would give them."""
    numbers = range(1, times * len(run.frames) + 1)
    frames = [replace(each, moment=Moment(n, (n - 1) / FPS)) for n, each in zip(numbers, cycle(run.frames))]
    sites = [site.model_copy(update={"visits": site.visits * times}) for site in run.result.sites]
    return replace(run, frames=frames, result=run.result.model_copy(update={"sites": sites}))


def main(folder: Path) -> None:
    print("| Figure | Measured | Goal | Method |\n|---|---|---|---|")
    demo = [str(Path(sys.executable).with_name("evm")), "demo", "-o", str(folder / "demo")]
    elapsed = seconds(partial(subprocess.run, demo, check=True, capture_output=True))
    print(f"| `evm demo` | {elapsed:.0f} s | under 60 s | the whole command, with the model already fetched |")

    phantom, host = Phantom(frames=100, sites=2), evm_platform.Host.installed()
    film = phantom.surveillance
    print(
        f"| Phantom | {1000 * seconds(lambda: list(film)) / len(film):.1f} ms a frame | | 640 x 480, a fifth spoilt |"
    )

    run = evm_platform.retarget(evm_platform.index(phantom.diagnostic, phantom.diagnostic.marks, method="evm"), film)
    reporters = [create(host, Reporter, name) for name in ("tables", "json", "html")]
    for longer in (repeated(run, 45), repeated(run, 450)):
        elapsed = seconds(partial(write_reports, longer, folder, reporters))
        size = (folder / "report.html").stat().st_size / 1e6
        figure = f"CSV, JSON and HTML of {len(longer.frames):,} frames"
        print(f"| {figure} | {elapsed:.2f} s; page {size:.1f} MB | | the results of 100 frames, repeated |")
    elapsed = seconds(partial(write_reports, run, folder, [create(host, Reporter, "video")]))
    print(f"| `--video` | {len(film) / elapsed:.0f} frames/s | | 640 x 480, with the time to draw the phantom |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
