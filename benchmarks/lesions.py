"""Real sites, each in a baseline of its own stills, as a real patient's is."""

import argparse
import math
import random
import shutil
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import cv2
import numpy as np
from _stills import HELD_OUT, Still, stills_of, without_the_site
from accuracy import rows

import evm_platform
from evm_platform.sdk import Picture

FEW_OTHERS = 15


def baseline_of(case: Path, site: str, earlier: list[Still]) -> evm_platform.Baseline:
    files, numbers = sorted((case / "diagnostic").iterdir()), [each.picture.moment.number for each in earlier]
    marks = [row for row in rows(case / "sites.csv") if row["site"] == site]
    with tempfile.TemporaryDirectory() as scratch:
        for number in numbers:
            shutil.copy(files[number - 1], scratch)
        return evm_platform.index(scratch, [row | {"frame": numbers.index(int(row["frame"])) + 1} for row in marks])


def through_another_scope(still: Still) -> Still:
    """Rotated, with another colour balance and gamma."""
    picture = still.picture
    chance = np.random.default_rng([1, picture.moment.number])
    affine = cv2.getRotationMatrix2D((np.array(picture.mask.shape) - 1) / 2, chance.uniform(-180, 180), 1)
    mask = cv2.warpAffine(picture.mask.view(np.uint8) * np.uint8(255), affine, picture.mask.shape) == 255
    levels = cv2.warpAffine(picture.rgb, affine, mask.shape) / 255
    rgb = 255 * (levels ** chance.uniform(0.8, 1.25) * np.exp(chance.normal(0, 0.12, 3))).clip(0, 1)
    other = Picture.from_array(rgb.astype(np.uint8) * mask[..., None], mask, picture.moment, picture.placement)
    return still._replace(picture=other, point=tuple(affine @ (*still.point, 1)))


def verdicts(retargeter: evm_platform.Retargeter, still: Still) -> list[bool]:
    """Whether each marker is right."""
    points = [still.picture.placement.from_frame(each.point) for each in retargeter.step(still.picture).sightings]
    return [math.dist(point, still.point) <= still.radius for point in points]


def tally_own(retargeter: evm_platform.Retargeter, still: Still) -> Counter[str]:
    given = verdicts(retargeter, still)
    counts = Counter(stills=1, right=sum(given), markers=len(given))
    counts["another scope"] = sum(verdicts(retargeter, through_another_scope(still)))
    if part := next(without_the_site(still), None):
        counts.update({"parts": 1, "in parts": len(retargeter.step(part).sightings)})
    return counts


def tally_others(retargeter: evm_platform.Retargeter, others: list[Still]) -> Counter[str]:
    alarms = [len(retargeter.step(each.picture).sightings) for each in others]
    few = random.Random(0).sample(alarms, FEW_OTHERS)
    return Counter({"others": len(others), "in all others": sum(alarms), "in a few others": sum(few)})


def report(name: str, counts: Counter[str]) -> None:
    cells = (
        f"{counts['right']} of {counts['stills']}",
        f"{counts['right']} of {counts['markers'] + counts['in a few others']}",
        f"{counts['in all others']} of {counts['others']}",
        f"{counts['in parts']} of {counts['parts']}",
        f"{counts['another scope']} of {counts['stills']}",
    )
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def measure(case: Path, halves: list[str]) -> None:
    stills, totals = list(stills_of(case)), defaultdict[str, Counter[str]](Counter)
    pairs = rows(case / "pairs.csv") if (case / "pairs.csv").exists() else []
    across_light = {int(row["frame"]) for row in pairs if "light" in row["change"]}
    for site in sorted({row["site"] for row in rows(case / "sites.csv")}):
        if (half := "held out" if site in HELD_OUT[case.name] else "fitted") not in halves:
            continue
        earlier = [each for each in stills if each.site == site and not each.later]
        retargeter = evm_platform.Retargeter(baseline_of(case, site, earlier))
        totals[half] += tally_others(retargeter, [each for each in stills if each.later and each.site != site])
        for still in (each for each in stills if each.later and each.site == site):
            totals[half] += (counts := tally_own(retargeter, still))
            if still.picture.moment.number in across_light:
                totals[f"{half}, in the other light"] += counts
    for name in sorted(totals, reverse=True):
        report(f"`{case.name}`, {name}", totals[name])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="The folder that holds cases/.")
    parser.add_argument("--cases", nargs="+", choices=HELD_OUT, default=HELD_OUT)
    parser.add_argument("--fitted-only", action="store_true", help="Keep the held-out sites unseen while you tune.")
    options = parser.parse_args()
    halves = ["fitted"] if options.fitted_only else ["fitted", "held out"]
    print("| Sites | Found | Markers right | In other patients | With the site cut out | Found through another scope |")
    print("|---|---|---|---|---|---|")
    for name in options.cases if options.data else ():
        measure(options.data / "cases" / name, halves)


if __name__ == "__main__":
    main()
