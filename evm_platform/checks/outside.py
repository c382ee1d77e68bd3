"""The rules for sources, reporters and methods."""

import copy
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from evm_platform import api
from evm_platform.atlas.protocols import QueryReporter
from evm_platform.base.progress import silent
from evm_platform.base.tables import write_table
from evm_platform.checks import samples
from evm_platform.checks.trial import Trial, require, same
from evm_platform.examination import open_examination
from evm_platform.examination.clips import Clip
from evm_platform.pipeline.mark.marks import Mark
from evm_platform.pipeline.retarget.results import FrameResult
from evm_platform.pipeline.retarget.visits import VisitGatherer
from evm_platform.reading import read_pictures
from evm_platform.registry.host import Host
from evm_platform.stages.basis import Basis
from evm_platform.stages.method import load_method, read_recipe
from evm_platform.stages.sightings import Sighting
from evm_platform.study.protocols import GalleryReporter, StudyReporter

FRAMES = 8
MARKS = [Mark(site="point", frame=3, x=260, y=200), Mark(site="scene", frame=7)]


def check_source(trial: Trial) -> None:
    source = trial.plugin()
    trial.rule("leaves alone what it cannot open")
    with tempfile.TemporaryDirectory() as folder:
        (stray := Path(folder) / "notes.stray").write_text("Not an examination.")
        for location in str(stray), str(stray.with_name("missing")), "unheard-of://place":
            require(not source.claims(location), f"It claims {location}. Claim only your own kind of location.")
    if trial.sample is None:
        trial.outcome.note = "Reading was not tried. Name something that it opens with --sample."
        return
    trial.rule("opens the sample")
    require(source.claims(trial.sample), f"It does not claim {trial.sample}. Check claims(), or the sample.")
    clips = source.open(trial.sample, lambda location: open_examination(location, trial.host).clips)
    require(isinstance(clips, list) and clips and all(isinstance(c, Clip) for c in clips), "Return a list of Clip.")
    clip = clips[0]

    def read(start: int = 1) -> list[tuple[float, np.ndarray]]:
        frames = []
        for time, pixels in islice(clip.read(start), FRAMES + 1 - start):
            rgb = pixels.rgb().copy()
            require(rgb.shape == (pixels.height, pixels.width, 3) and rgb.dtype == np.uint8, "Give RGB, as uint8.")
            frames.append((time, rgb))
        return frames

    trial.rule("reads RGB frames with rising times")
    frames = read()
    require(frames and (np.diff([time for time, _ in frames]) > 0).all(), "Give frames, each later than the last.")
    if not clip.live:
        trial.rule("gives the same frame however it is reached")
        trial.call("read", read, frames=len(frames))
        require(same(read(2), frames[1:]), "Make read(start) begin at frame `start`, counted from 1.")
        require(clip.count() == sum(1 for _ in clip.read()), "Make count() the number of frames that read() gives.")


def check_reporter(trial: Trial) -> None:
    reporter = trial.plugin()
    sorts = {QueryReporter: _query, StudyReporter: _study, GalleryReporter: _gallery}
    subjects = next((each for base, each in sorts.items() if isinstance(reporter, base)), _runs)
    with tempfile.TemporaryDirectory() as inputs:
        for title, subject in subjects(trial.host, Path(inputs)):
            trial.rule(f"writes {title}, and leaves it unchanged")
            result = getattr(subject, "result", subject)  # A comparison is its own result.
            before = copy.deepcopy(result)
            with tempfile.TemporaryDirectory() as folder:
                reporter.write(subject, Path(folder))
                require(any(Path(folder).iterdir()), "It wrote nothing. Write into the folder that it is given.")
            require(same(result, before), "It changed the result, which reporters share. Work on a copy.")


def check_method(trial: Trial) -> None:
    name = trial.registration.name
    if "retrieval" in read_recipe(trial.host, name, trial.settings):
        from evm_platform.atlas.method import load_atlas_method

        load_atlas_method(trial.host, name, trial.settings)
        trial.outcome.note = "An atlas method is only loaded. Measure it with `evm atlas evaluate`."
        return
    method = load_method(trial.host, name, trial.settings)
    trial.rule("indexes and marks an examination, into a baseline that survives saving")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "baseline.evm"
        api.index(_frames(), MARKS, path, method=method, host=trial.host)
        trial.rule("re-targets, and sees no site in a black frame")
        run = api.retarget(path, [*_frames(), 0 * samples.frame()], host=trial.host)
    require(not run.frames[-1].sightings, "A marker stayed in a black frame. Choose another tracker or judge.")
    trial.outcome.frame_ms = run.result.timings.frame_ms_median


def _frames() -> list[np.ndarray]:
    return [samples.frame(step=step) for step in range(FRAMES)]


def _runs(host: Host, folder: Path) -> Iterator[tuple[str, Any]]:
    baseline = api.index(_frames(), MARKS, method="evm", settings={"views.tries": 0}, host=host)
    seen = (
        Sighting("point", (250.0, 190.0), 0.9, basis=Basis.PATTERN),
        Sighting("scene", None, 0.4, basis=Basis.PATTERN),
    )
    for title, sightings in ("a run with visits", seen), ("a run in which nothing was seen", ()):
        examination, recorder = open_examination(_frames(), host), VisitGatherer(baseline)
        for picture in read_pictures(examination):
            recorder.add(FrameResult(picture.moment, True, None, sightings), picture)
        yield title, recorder.finish(examination, examination.identity)


def _query(host: Host, folder: Path) -> Iterator[tuple[str, Any]]:
    from evm_platform.atlas import api as atlas

    stills = _write_stills(folder, [samples.frame(scene % 2, scene) for scene in range(4)])
    rows = [(still.name, f"label {number % 2}", number) for number, still in enumerate(stills)]
    write_table(folder / "manifest.csv", ["path", "label", "patient"], rows)
    built = atlas.build(folder / "manifest.csv", method="atlas-andre", host=host)
    yield "a query of an atlas", atlas.query(built, stills[0], host=host)


def _study(host: Host, folder: Path) -> Iterator[tuple[str, Any]]:
    from evm_platform.study import compare

    for name in "diagnostic", "surveillance":
        _write_stills(folder / name, _frames()[:4])
    write_table(folder / "sites.csv", ["site", "frame", "x", "y"], [("point", 1, 260, 200)])
    write_table(
        folder / "truth.csv", ["frame", "site", "x", "y", "radius"], [(1, "point", 260, 200, 20), (2, "point", 9, 9, 9)]
    )
    yield (
        "a comparison",
        compare({"cases": [str(folder)], "methods": ["evm"], "matchers": []}, folder / "out", host=host),
    )


def _gallery(host: Host, folder: Path) -> Iterator[tuple[str, Any]]:
    from evm_platform.study.gallery import gather_gallery

    for _, comparison in _study(host, folder):
        yield "a gallery", gather_gallery(comparison.design.title, comparison.attempts, host, silent)


def _write_stills(folder: Path, frames: list[np.ndarray]) -> list[Path]:
    folder.mkdir(exist_ok=True)
    for number, frame in enumerate(frames):
        Image.fromarray(frame).save(folder / f"{number}.bmp")
    return sorted(folder.iterdir())
