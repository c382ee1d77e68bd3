"""Real lesions, each in a baseline of its own stills, as a real patient's is."""

import argparse
import math
import random
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from accuracy import rows

import evm_platform
from evm_platform.examination import open_examination
from evm_platform.reading import read_pictures
from evm_platform.sdk import Picture, Point

Row = dict[str, str]
SIDES = {"diagnostic": "diagnostic-truth.csv", "surveillance": "truth.csv"}
FEW_OTHERS = 15
REVERSED_STILLS, REVERSED_MARKS = 7, 3


def baseline_of(folder: Path, own: list[Row], marks: list[Row]) -> evm_platform.Baseline:
    stills, numbers = sorted(folder.iterdir()), sorted(int(row["frame"]) for row in own)
    with tempfile.TemporaryDirectory() as scratch:
        for number in numbers:
            shutil.copy(stills[number - 1], scratch)
        renumbered = [
            {"site": mark["site"], "frame": numbers.index(int(mark["frame"])) + 1, "x": mark["x"], "y": mark["y"]}
            for mark in marks
        ]
        return evm_platform.index(scratch, renumbered)


def without_the_lesion(picture: Picture, row: Row) -> Iterator[Picture]:
    """Enlarged parts of a still that fill the field and leave out its lesion, the largest first."""
    point = picture.placement.from_frame((float(row["x"]), float(row["y"])))
    radius, middle = float(row["radius"]) / picture.placement.scale_x, len(picture.mask) / 2
    for zoom, angle in product((1.3, 1.6, 1.9), np.linspace(0, 2 * np.pi, 16, endpoint=False)):
        centre = middle + 0.9 * middle * (1 - 1 / zoom) * np.array([np.cos(angle), np.sin(angle)])
        affine = np.column_stack([zoom * np.eye(2), middle - zoom * centre])
        mask = picture.mask & (cv2.warpAffine(picture.mask.view(np.uint8), affine, picture.mask.shape) > 0)
        nearest = np.linalg.norm(np.argwhere(mask)[::7, ::-1] - affine @ (*point, 1), axis=1).min()
        if mask.sum() > 0.85 * picture.mask.sum() and nearest > 0.9 * zoom * radius:
            rgb = cv2.warpAffine(picture.rgb, affine, mask.shape) * mask[..., None]
            yield Picture.from_array(rgb, mask, picture.moment)


def through_another_scope(picture: Picture, row: Row) -> tuple[Picture, Point]:
    """Turned, with another colour balance and gamma; and where its lesion then lies."""
    chance = np.random.default_rng([1, picture.moment.number])
    affine = cv2.getRotationMatrix2D((np.array(picture.mask.shape) - 1) / 2, chance.uniform(-180, 180), 1)
    mask = cv2.warpAffine(picture.mask.view(np.uint8) * np.uint8(255), affine, picture.mask.shape) == 255
    levels = cv2.warpAffine(picture.rgb, affine, mask.shape) / 255
    rgb = 255 * (levels ** chance.uniform(0.8, 1.25) * np.exp(chance.normal(0, 0.12, 3))).clip(0, 1)
    x, y = affine @ (*picture.placement.from_frame((float(row["x"]), float(row["y"]))), 1)
    other = Picture.from_array(rgb.astype(np.uint8) * mask[..., None], mask, picture.moment, picture.placement)
    return other, picture.placement.to_frame((x, y))


def tally(baseline: evm_platform.Baseline, own: list[tuple[Picture, Row]], others: list[Picture]) -> Counter[str]:
    retargeter, counts = evm_platform.Retargeter(baseline), Counter[str]()
    for picture, row in own:
        counts["stills"] += 1
        for sighting in retargeter.step(picture).sightings:
            error = math.dist(sighting.point, (float(row["x"]), float(row["y"])))
            counts["right" if error <= float(row["radius"]) else "misplaced"] += 1
        other, point = through_another_scope(picture, row)
        errors = [math.dist(each.point, point) for each in retargeter.step(other).sightings]
        counts["another scope"] += sum(error <= float(row["radius"]) for error in errors)
        if part := next(without_the_lesion(picture, row), None):
            counts.update({"parts": 1, "in parts": len(retargeter.step(part).sightings)})
    alarms = [len(retargeter.step(picture).sightings) for picture in others]
    counts.update({"in all others": sum(alarms), "in a few others": sum(random.Random(0).sample(alarms, FEW_OTHERS))})
    return counts


def report(name: str, counts: Counter[str]) -> None:
    right, given = counts["right"], counts["right"] + counts["misplaced"]
    precisions = (f"{right} of {given + counts[others]}" for others in ("in a few others", "in all others"))
    found = (f"{each} of {counts['stills']}" for each in (right, counts["another scope"]))
    cells = name, *found, *precisions, f"{counts['in parts']} of {counts['parts']}"
    print(f"| {' | '.join(cells)} |", flush=True)


def measure(case: Path, seed: int) -> None:
    host = evm_platform.Host.installed()
    truths = {side: rows(case / name) for side, name in SIDES.items()}
    pictures = {side: list(read_pictures(open_examination(case / side, host))) for side in SIDES}
    for earlier, later in (SIDES, reversed(SIDES)):
        total = Counter[str]()
        for site in sorted({row["site"] for row in rows(case / "sites.csv")}):
            own = {side: [row for row in truths[side] if row["site"] == site] for side in SIDES}
            taught, marks = own[earlier], [row for row in rows(case / "sites.csv") if row["site"] == site]
            if earlier == "surveillance":
                taught = random.Random(seed).sample(taught, min(REVERSED_STILLS, len(taught)))
                marks = taught[:REVERSED_MARKS]
            showing = {int(row["frame"]) for row in own["surveillance"]}
            others = [each for each in pictures["surveillance"] if each.moment.number not in showing]
            queries = [(pictures[later][int(row["frame"]) - 1], row) for row in own[later]]
            total += (counts := tally(baseline_of(case / earlier, taught, marks), queries, others))
            report(f"{site}, marked in {earlier}", counts)
        report(f"**{case.name}**, marked in {earlier}", total)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="The folder that holds cases/.")
    parser.add_argument("--seed", type=int, default=1, help="Chooses the stills and marks of the reversed trials.")
    options = parser.parse_args()
    print("| Lesion | Found | Through another scope | Right among 15 others | Among all | With the lesion cut out |")
    print("|---|---|---|---|---|---|")
    for name in ("real-stills", "real-soft") if options.data else ():
        measure(options.data / "cases" / name, options.seed)


if __name__ == "__main__":
    main()
