"""Accuracy of a method on simulated patients, and on a folder of research cases."""

import argparse
import csv
import shutil
import tempfile
from pathlib import Path

import av

import evm_platform
from evm_adapters.phantom import Phantom, Scope
from evm_adapters.video.encoding import h264_stream, write_frames
from evm_platform.study.scoring import Score, score_markers
from evm_platform.study.truth import read_truth

PHANTOMS = {
    "45 % changed, turned 150 degrees": Phantom(seed=202, frames=400, sites=4, probes=3, change=0.45, turn=150),
    "narrow band later, round field": Phantom(seed=203, frames=300, later_light="narrow", shape="circle", turn=-25),
    "healed, another scope": Phantom(seed=204, healed=True, varied=True, change=0.3, later_scope=Scope.from_seed(4)),
    "soft mucosa, polyps among decoys": Phantom(seed=215, sites=2, decoys=2, polyps=True, soft=0.8, varied=True),
    "two rings of four": Phantom(seed=206, sites=8, layout="ring", change=0.2, turn=40, varied=True),
    "far, and later near": Phantom(seed=207, frames=200, sites=1, distance=1.8, later_distance=0.6, varied=True),
    "Barrett's, narrow band later": Phantom(seed=208, barrett=True, later_light="narrow", varied=True),
    "Barrett's, acetic acid later": Phantom(seed=209, barrett=True, acetic=True, varied=True),
}
"""Each meets the next as a stranger."""
STRANGERS = {
    "real-light": "real-soft/surveillance",
    "real-dye": "real-stills/diagnostic",
    "real-years": "real-dye/diagnostic",
    "real-stills": "real-video/diagnostic",
    "real-soft": "real-polyp/diagnostic",
    "real-polyp": "real-video/diagnostic",
    "real-video": "real-stills/surveillance",
    "sim-stable": "sim-light-switch/surveillance",
    "sim-changed": "sim-light-switch/diagnostic",
    "sim-light-switch": "sim-changed/surveillance",
    "sim-treated": "sim-stable/surveillance",
    "sim-healed": "sim-changed/diagnostic",
}


def source(stem: Path) -> Path:
    return stem if stem.is_dir() else stem.with_suffix(".mp4")


def rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def report(name: str, score: Score, alarms: object) -> None:
    sure = [claim.right for claim in score.claims if claim.confidence >= 0.9]
    figures = f"{score.precision or 0:.3f} | {score.recall:.3f} | {sum(sure)} of {len(sure)}"
    print(f"| {name} | {figures} | {alarms} |", flush=True)


def measure(name: str, case: Path, stranger: Path, method: str) -> None:
    baseline = evm_platform.index(source(case / "diagnostic"), case / "sites.csv", method=method)
    if (case / "first-run.mp4").exists():
        baseline = evm_platform.link(baseline, case / "first-run.mp4", case / "first-run-sites.csv")
    frames = evm_platform.retarget(baseline, source(case / "surveillance")).frames
    if (case / "labelled-frames.csv").exists():
        labelled = {int(row["frame"]) for row in rows(case / "labelled-frames.csv")}
        frames = [frame for frame in frames if frame.moment.number in labelled]
    alarms = sum(len(each.sightings) for each in evm_platform.retarget(baseline, source(stranger)).frames)
    report(name, score_markers(read_truth(case / "truth.csv"), frames), alarms)


def compressed(case: Path, folder: Path) -> Path:
    """A copy whose videos show their blocks."""
    shutil.copytree(case, folder, ignore=shutil.ignore_patterns("*.mp4"), copy_function=shutil.copyfile)
    folder.chmod(0o700)
    for video in case.glob("*.mp4"):
        with av.open(video) as original, av.open(folder / video.name, "w") as copy:
            decoder = original.streams.video[0].codec_context
            stream = h264_stream(copy, (decoder.width, decoder.height), 25, {"crf": "35"})
            write_frames(copy, stream, ((frame.time, frame) for frame in original.decode(video=0)))
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="The folder that holds cases/.")
    parser.add_argument("--method", default="default")
    options = parser.parse_args()
    print("| Case | Precision | Recall | Right at 0.9 or more | Sightings in another patient |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        folders = [phantom.write(Path(scratch) / str(phantom.seed)) for phantom in PHANTOMS.values()]
        for name, case, stranger in zip(PHANTOMS, folders, folders[1:] + folders[:1], strict=True):
            measure(name, case, stranger / "diagnostic", options.method)
    for name, stranger in STRANGERS.items() if options.data else ():
        case = options.data / "cases" / name
        measure(name, case, case.parent / stranger, options.method)
    if options.data:
        with tempfile.TemporaryDirectory() as scratch:
            case = compressed(options.data / "cases/sim-changed", Path(scratch) / "case")
            measure("sim-changed at CRF 35", case, options.data / "cases" / STRANGERS["sim-changed"], options.method)


if __name__ == "__main__":
    main()
