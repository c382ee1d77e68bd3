"""Accuracy of a method on simulated patients that it was not tuned on, and on a folder of research cases."""

import argparse
import tempfile
from pathlib import Path

import evm_platform
from evm_adapters.phantom import Phantom
from evm_platform.study.scoring import score_markers
from evm_platform.study.truth import read_truth

PHANTOMS = {
    "little change": Phantom(seed=201, frames=500, sites=5, probes=3),
    "45 % changed, turned 150 degrees": Phantom(seed=202, frames=500, sites=5, probes=3, change=0.45, turn=150),
    "narrow band later, round field, 1280 x 720": Phantom(
        seed=203, frames=400, later_light="narrow", shape="circle", size=(1280, 720), turn=-25
    ),
    "rectangle, 384 x 288, new colour balance": Phantom(
        seed=204, frames=400, shape="rectangle", panel=False, size=(384, 288), balance=(1, 0.85, 0.7), change=0.3
    ),
    "resected, two runs": Phantom(seed=205, frames=400, resected=True, change=0.6),
    "20 sites": Phantom(seed=206, frames=900, sites=20, change=0.2, turn=40),
}
RESEARCH_CASES = ["real-video", "real-stills", "sim-changed", "sim-light-switch", "sim-stable", "sim-treated"]
"""Each is followed by one that is known to show other tissue."""


def source(case: Path, name: str) -> Path:
    return case / name if (case / name).is_dir() else case / f"{name}.mp4"


def measure(cases: dict[str, Path], method: str) -> None:
    folders = list(cases.values())
    for (name, case), stranger in zip(cases.items(), folders[1:] + folders[:1], strict=True):
        baseline = evm_platform.index(source(case, "diagnostic"), case / "sites.csv", method=method)
        if (case / "first-run.mp4").exists():
            baseline = evm_platform.link(baseline, case / "first-run.mp4", case / "first-run-sites.csv")
        run = evm_platform.retarget(baseline, source(case, "surveillance"))
        score = score_markers(read_truth(case / "truth.csv"), run.frames)
        sure = [claim.right for claim in score.claims if claim.confidence >= 0.9]
        alarms = sum(
            len(each.sightings) for each in evm_platform.retarget(baseline, source(stranger, "diagnostic")).frames
        )
        print(
            f"| {name} | {score.precision or 0:.3f} | {score.recall:.3f} | {sum(sure)} of {len(sure)} | {alarms} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="The folder that holds cases/.")
    parser.add_argument("--method", default="default")
    options = parser.parse_args()
    print("| Case | Precision | Recall | Right at 0.9 or more | Sightings in another patient |\n|---|---|---|---|---|")
    if options.data:
        measure({name: options.data / "cases" / name for name in RESEARCH_CASES}, options.method)
    with tempfile.TemporaryDirectory() as scratch:
        cases = {name: phantom.write(Path(scratch) / str(phantom.seed)) for name, phantom in PHANTOMS.items()}
        measure(cases, options.method)


if __name__ == "__main__":
    main()
