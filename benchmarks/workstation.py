"""The workstation in headless Chromium: live rate and latency with recording on, memory, and scrubbing."""

import argparse
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import psutil
from _video import HALF_HOUR, repeated
from playwright.sync_api import Page, sync_playwright

from evm_adapters.configuration import Configuration, Workstation
from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.adding import add_examination
from evm_adapters.hospital.workspace.jobs.worker import Worker
from evm_adapters.hospital.workstation.server import prepare
from evm_adapters.hospital.workstation.station import Station
from evm_adapters.phantom import Phantom
from evm_adapters.video.encoding import write_video
from evm_platform.examination.identity import Identity

FPS, SECONDS, WARM_UP, JUMPS = 25, 12, 3, 30
SIZES = {"720p": (1280, 720), "1080p": (1920, 1080)}
PATIENT = "BENCHMARK"
NOTE_DRAWING = """() => {
    const stage = document.querySelector(".viewer .stage");
    window.drawn = [];
    const [here, markers] = [document.querySelector(".rail > .here"), stage.getElementsByClassName("marker")];
    const note = () => drawn.push([+stage.dataset.frame, Date.now(), markers.length > 0, !here.hidden]);
    new MutationObserver(note).observe(stage, { attributeFilter: ["data-frame"] });
}"""
TIME_JUMP = """(frame) => new Promise((resolve) => {
    const [slider, started] = [document.querySelector("[type=range]"), performance.now()];
    const shown = () => requestAnimationFrame(() => resolve(performance.now() - started));
    new MutationObserver(shown).observe(document.querySelector(".stage"), { attributeFilter: ["data-frame"] });
    slider.value = frame;
    slider.dispatchEvent(new Event("input"));
})"""


def fill_workspace(folder: Path, method: str) -> Workspace:
    """One marked examination, and a later one at each size."""
    phantom = Phantom(frames=150, sites=2, size=(960, 540))
    write_video(folder / "earlier.mp4", ((at / FPS, frame) for at, frame in enumerate(phantom.diagnostic)), FPS)
    later = list(phantom.surveillance)
    for name, size in SIZES.items():
        write_video(folder / f"{name}.mp4", ((at / FPS, cv2.resize(rgb, size)) for at, rgb in enumerate(later)), FPS)
    settings = Workstation(feeds={"feed": f"replay:{folder / 'feed.mp4'}"})
    workspace = Workspace(Configuration(workspace=folder / "workspace", method=method, workstation=settings))
    earlier = add_examination(workspace, folder / "earlier.mp4", "benchmark", Identity().with_patient_id(PATIENT))
    workspace.marks.set(earlier, phantom.diagnostic.marks, "benchmark")
    Worker(workspace).drain()
    return workspace


@contextmanager
def opened(workspace: Workspace) -> Iterator[tuple[Page, Station]]:
    server, listener, address = prepare(workspace, port=0)
    thread = threading.Thread(target=server.run, args=([listener],))
    thread.start()
    try:
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1920, "height": 1080})
            page.set_default_timeout(120_000)
            page.goto(address)
            yield page, server.config.app.state.station
    finally:
        server.should_exit = True
        thread.join()


def start_live(page: Page, clip: Path, seconds: float) -> None:
    repeated(clip, clip.with_name("feed.mp4"), round(FPS * (seconds + 30)))
    page.get_by_text("New live examination").click()
    page.wait_for_selector(".person :checked")
    page.get_by_text("Start and record").click()
    page.wait_for_selector(".viewer .stage[data-frame]")
    page.wait_for_timeout(1000 * WARM_UP)


def live(workspace: Workspace, clip: Path) -> None:
    with opened(workspace) as (page, station):
        start_live(page, clip, SECONDS)
        arrived: dict[int, float] = {}
        page.evaluate(NOTE_DRAWING)
        station.live.clip.watch(lambda arrival: arrived.update({arrival.number: time.time()}))
        page.wait_for_timeout(1000 * SECONDS)
        numbers = set(arrived)
        page.wait_for_timeout(1000)
        drawn = {number: (at / 1000, *shown) for number, at, *shown in page.evaluate("drawn") if number in numbers}
        feed = station.live.clip.status()
    late = np.percentile([1000 * (at - arrived[number]) for number, (at, *_) in drawn.items()], [50, 95])
    _, marked, guided = np.mean(list(drawn.values()), axis=0)
    shown = f"{marked:.0%} of those shown had a marker, and {guided:.0%} a position on the route"
    how = f"{SECONDS} s replayed; {shown}; {feed.dropped / feed.captured:.0%} unanalysed"
    goals = ("25", "100 ms") if clip.stem == "720p" else ("", "")
    row(f"Live {clip.stem}: frames shown a second", f"{len(drawn) / SECONDS:.1f}", goals[0], how)
    row(f"Live {clip.stem}: arrival to drawing", f"p95 {late[1]:.0f} ms, median {late[0]:.0f} ms", goals[1], "same run")


def memory(workspace: Workspace, clip: Path, minutes: float) -> None:
    server, samples = psutil.Process(), []
    with opened(workspace) as (page, _):
        start_live(page, clip, 60 * minutes)
        for _ in range(30):
            page.wait_for_timeout(2000 * minutes)
            browser = sum(child.memory_full_info().pss for child in server.children(recursive=True))
            samples.append((server.memory_info().rss / 2**20, browser / 2**20))
    for name, sizes in zip(("server", "browser"), np.transpose(samples), strict=True):
        thirds = ", ".join(f"{third.mean():.0f}" for third in np.split(sizes, 3))
        row(f"Memory of the {name}", f"{thirds} MB", "flat", f"mean of each third of {minutes:g} minutes at 720p")


def scrub(workspace: Workspace, clip: Path) -> None:
    long = repeated(clip, workspace.files.incoming / "long.mp4", HALF_HOUR)
    number = add_examination(workspace, long, "benchmark")
    with workspace.files.lock(number, "index"), opened(workspace) as (page, _):
        page.wait_for_selector(".patient")
        started = time.perf_counter()
        page.evaluate(f"location.hash = '#/mark/{number}'")
        page.wait_for_selector(".stage[data-frame]")
        opening = time.perf_counter() - started
        times = [page.evaluate(TIME_JUMP, int(n)) for n in np.random.default_rng(0).integers(2, HALF_HOUR, JUMPS)]
    how = f"{JUMPS} random frames, a key frame every 2 s; the screen opens in {opening:.1f} s"
    figure = f"worst {max(times):.0f} ms, median {np.median(times):.0f} ms"
    row(f"Any frame of 30 minutes at {clip.stem}", figure, "200 ms", how)


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", default="default")
    parser.add_argument("--minutes", type=float, help="Also watch memory over a feed this long; the goal's is 30.")
    options = parser.parse_args()
    print("| Figure | Measured | Goal | Method |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        filled = fill_workspace(folder, options.method)

        @contextmanager
        def fresh() -> Iterator[Workspace]:
            """So that no measurement shares the processor with the jobs that another has left."""
            with tempfile.TemporaryDirectory(dir=folder) as copy:
                shutil.copytree(filled.folder, copy, dirs_exist_ok=True)
                yield Workspace(filled.configuration.model_copy(update={"workspace": Path(copy)}), filled.host)

        for measure in (live, scrub):
            for name in SIZES:
                with fresh() as workspace:
                    measure(workspace, folder / f"{name}.mp4")
        if options.minutes:
            with fresh() as workspace:
                memory(workspace, folder / "720p.mp4", options.minutes)


if __name__ == "__main__":
    main()
