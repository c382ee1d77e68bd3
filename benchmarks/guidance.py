"""Cues on simulated patients that the guide was not tuned on. The truth is the phantom's own geometry."""

import math

import numpy as np

import evm_platform
from evm_adapters.phantom import Phantom
from evm_adapters.phantom.film import Film
from evm_platform.sdk import Run

PHANTOMS = {
    "45 % changed, turned 150 degrees": Phantom(seed=401, sites=5, probes=3, change=0.45, turn=150, varied=True),
    "narrow band later, small scars": Phantom(seed=402, sites=4, later_light="narrow", healed=True, varied=True),
    "polyps on soft mucosa, round field": Phantom(seed=403, sites=4, polyps=True, soft=0.5, shape="circle"),
}
RIGHT = {"advance": (1.25, math.inf), "withdraw": (-math.inf, 0.8), "near": (-0.4, 3.3)}
"""Radii of the lumen by which the site lies ahead of the tip."""


def figures(run: Run, film: Film) -> str:
    right, served, arrow_errors = [], [], []
    for frame, camera, tube, label in zip(run.frames, film.cameras, film.tubes, film.labels, strict=True):
        cues = frame.guidance.cues if frame.guidance else ()
        for cue in cues:
            way = tube.point(*film.places[cue.site]) - camera.position
            right.append(RIGHT[cue.move][0] < way[2] < RIGHT[cue.move][1])
            if cue.arrow is not None:
                across, down, _ = camera.axes @ way
                arrow_errors.append(abs((cue.arrow - math.degrees(math.atan2(across, -down)) + 180) % 360 - 180))
        if label == "informative":
            served.append((sum(right[len(right) - len(cues) :]) + len(frame.sightings)) / len(film.places))
    arrows = f"{np.median(arrow_errors):.0f}, {max(arrow_errors):.0f}" if arrow_errors else "none"
    return f"{sum(right)} of {len(right)} | {np.mean(served):.3f} | {arrows}"


def main() -> None:
    print(
        "| Case | Right cues | Coverage | Arrows' error: median, most | Cues in another patient |\n" + "|---" * 5 + "|"
    )
    patients = list(PHANTOMS.values())
    for (name, patient), stranger in zip(PHANTOMS.items(), patients[1:] + patients[:1], strict=True):
        baseline = evm_platform.index(patient.diagnostic, patient.diagnostic.marks)
        own = figures(evm_platform.retarget(baseline, patient.surveillance), patient.surveillance)
        frames = evm_platform.retarget(baseline, stranger.diagnostic).frames
        alarms = sum(len(frame.guidance.cues) for frame in frames if frame.guidance)
        print(f"| {name} | {own} | {alarms} |", flush=True)


if __name__ == "__main__":
    main()
