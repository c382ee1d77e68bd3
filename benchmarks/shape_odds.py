"""Fits the odds by shape in plugins/evm_plugins/_evidence.py, and measures them leaving out one patient at a time."""

import argparse
import math
import random
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from _stills import HELD_OUT, Still, stills_of, without_the_site
from scipy.optimize import minimize

import evm_platform
from evm_adapters.phantom import Phantom
from evm_adapters.phantom.film import Film
from evm_platform.base.threads import one_blas_thread
from evm_platform.examination import open_examination
from evm_platform.reading import read_pictures
from evm_platform.sdk import View
from evm_plugins._alignment.aligner import Aligner
from evm_plugins._alignment.detail import from_detail
from evm_plugins._evidence import Regression, ShapeEvidence, probability
from evm_plugins._shape.proposals import ROTATIONS, proposals
from evm_plugins._shape.search import ShapeSearch, by_pattern, mirror_of
from evm_plugins._shape.similarity import as_xy
from evm_plugins.kernels.dino_patches import DinoPatches
from evm_plugins.locators.dense import Dense

POLYPS = "real-stills", "real-soft"
OTHERS, HARDEST = 20, 6
"""A site meets so many stills of other patients. Only those with the best proposals are worth a second pass."""
MOST_OWN, MOST_VIEWS, ATTEMPTS, PARTS = 12, 6, 3, 2
TERMS = {
    "OUTLINE_ODDS": [name for name in ShapeEvidence._fields if name not in ("other_views", "resemblance")],
    "LESION_ODDS": ["other_views", "resemblance", "mirror_proposal", "mirror_matches"],
}
PENALTY = 0.3
PHANTOM_SEEDS = range(400, 416)
PHANTOM_RADIUS = 27
PHANTOM_WEIGHT = 0.3
ABSENT_WEIGHT = 5
"""Of a still that does not show the site. In an examination, most do not."""
ROTATED = 1 / 6
"""The share of true matches that count as rotated by a right angle or more. The cases were nearly all taken upright."""


class Trial(NamedTuple):
    case: str
    patient: str
    shown: bool
    right: bool
    evidence: ShapeEvidence | None


def trials(case: str, marked: list[Still], own: list[Still], others: list[Still]) -> Iterator[Trial]:
    """`own` are of the same patient, whether or not they show the site."""
    views, patches = [View(each.picture, {"site": each.point}) for each in marked], DinoPatches()
    search, aligner = ShapeSearch(patches, ATTEMPTS), Aligner(patches, ATTEMPTS, len(views))

    def with_proposals(stills: list[Still]) -> Iterator[tuple[Still, list]]:
        for still in stills:
            yield still, proposals(still.picture, "site", aligner.ranked(still.picture, views)[:ATTEMPTS], ROTATIONS)

    hardest = sorted((pair for pair in with_proposals(others) if pair[1]), key=lambda pair: -pair[1][0].score)
    for still, proposed in [*with_proposals(own), *hardest[:HARDEST]]:
        picture, shown = still.picture, still.site == marked[0].site
        found = proposed and search.candidate(picture, proposed, views)
        aligned = found and by_pattern(picture, found)
        point = aligned.point if aligned else found and from_detail(picture, as_xy(found.match.point))
        if point and picture.contains(point):
            right = shown and math.dist(point, still.point) <= still.radius
            yield Trial(case, marked[0].site, shown, right, found.against(mirror_of(picture, found)))
        elif shown:
            yield Trial(case, marked[0].site, shown, False, None)


def real_trials(case: Path) -> Iterator[Trial]:
    """A flat place is marked in each of its stills in turn, and in several. A polyp is also looked for in reverse."""
    stills, chance = [each for each in stills_of(case) if each.site not in HELD_OUT[case.name]], random.Random(0)
    strangers = chance.sample(stills, min(len(stills), 50))
    for site in sorted({each.site for each in stills if each.site}):
        own = [each for each in stills if each.site == site]
        earlier, later = [each for each in own if not each.later], [each for each in own if each.later]
        if case.name in POLYPS:
            splits = [(earlier, later), (later, earlier), (earlier[:2], later[::3])]
        elif case.name == "real-years":
            splits = [(earlier, later)]
        else:
            splits = [([one], [each for each in own if each is not one]) for one in own]
            splits += [(own[1:], own[:1]), (own[:-1], own[-1:])] if len(own) > 2 else []
        for known, sought in splits:
            parts = [Still(part) for each in sought[:PARTS] if (part := next(without_the_site(each), None))]
            others = chance.sample([each for each in strangers if each.site != site], OTHERS)
            views = chance.sample(known, min(len(known), MOST_VIEWS))
            yield from trials(case.name, views, sought[:MOST_OWN] + parts, others)


def phantom_stills(seed: int) -> tuple[list[Still], list[Still]]:
    """One view or three, and frames from all through the later examination. A probe lies on every other site."""
    kind = {"barrett": True, "later_light": ("narrow", "white")[seed % 2]} if seed % 4 else {"polyps": seed % 8 == 0}
    patient = Phantom(seed=seed, sites=2, frames=120, spoilt=0, varied=True, probes=seed // 2 % 2, turn=30, **kind)
    mark = patient.diagnostic.marks[0]

    def still(film: Film, number: int) -> Still:
        (picture,) = read_pictures(open_examination([film[number - 1]], evm_platform.Host()))
        row = next((row for row in film.truth if (row.frame, row.site) == (number, mark.site)), None)
        point = row and picture.placement.from_frame((row.x, row.y))
        return Still(picture, str(seed), point, PHANTOM_RADIUS) if row else Still(picture)

    views = [still(patient.diagnostic, mark.frame + offset) for offset in ((0, -10, 10) if seed % 3 else (0,))]
    return [each for each in views if each.site], [still(patient.surveillance, n) for n in range(5, 120, 14)]


def phantom_trials() -> Iterator[Trial]:
    patients = [phantom_stills(seed) for seed in PHANTOM_SEEDS]
    for views, later in patients:
        yield from trials("phantom", views, later, [others[0] for others, _ in patients if others is not views])


def fit(table: list[Trial]) -> dict[str, Regression]:
    """By penalised maximum likelihood. The odds that a point is right are the sum of those of the two regressions."""
    table = [each for each in table if each.evidence]
    rotated = [each._replace(evidence=each.evidence._replace(rotation=math.pi / 2)) for each in table if each.shown]
    shares = [1 - ROTATED * each.shown for each in table] + [ROTATED] * len(rotated)
    table += rotated
    evidence, signs = np.array([each.evidence for each in table]), np.where([each.right for each in table], 1, -1)
    weights = np.multiply(shares, [PHANTOM_WEIGHT if each.case == "phantom" else 1 for each in table])
    weights *= [1 if each.shown else ABSENT_WEIGHT for each in table]
    mean, spread = evidence.mean(axis=0), evidence.std(axis=0)
    used = np.array([np.isin(ShapeEvidence._fields, names) for names in TERMS.values()])

    def unpacked(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        slopes = np.zeros(used.shape)
        slopes[used] = values[len(used) :]
        return values[: len(used)] - slopes @ (mean / spread), slopes / spread

    def cost(values: np.ndarray) -> float:
        constants, slopes = unpacked(values)
        odds = np.logaddexp.reduce(constants + evidence @ slopes.T, axis=1)
        return weights @ np.logaddexp(0, -signs * odds) + PENALTY * (values[len(used) :] ** 2).sum() / 2

    fitted = unpacked(minimize(cost, np.zeros(len(used) + used.sum()), method="L-BFGS-B").x)
    return {name: Regression(constant, ShapeEvidence(*row)) for name, constant, row in zip(TERMS, *fitted, strict=True)}


def report(table: list[Trial], least_confidence: float) -> None:
    print("| Case, by shape alone | Found | Misplaced | In stills without the site |\n|---|---|---|---|")
    for case in dict.fromkeys(each.case for each in table):
        own, marked = [each for each in table if each.case == case], []
        for patient in {each.patient for each in own}:
            regressions = fit([each for each in table if (each.case, each.patient) != (case, patient)]).values()
            for trial in (each for each in own if each.patient == patient and each.evidence):
                odds = np.logaddexp.reduce([regression(trial.evidence) for regression in regressions])
                marked += [trial] if probability(odds) >= least_confidence else []
        right, shown = sum(each.right for each in marked), sum(each.shown for each in marked)
        print(f"| {case} | {right} of {sum(each.shown for each in own)} | {shown - right} | {len(marked) - shown} |")
    for name, (constant, slopes) in fit(table).items():
        terms = ", ".join(f"{term}={getattr(slopes, term):.2f}" for term in TERMS[name])
        print(f"\n    {name} = Regression({constant:.2f}, ShapeEvidence({terms}))")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="The folder that holds cases/.")
    if data := parser.parse_args().data:
        with one_blas_thread():
            real = [trial for name in HELD_OUT for trial in real_trials(data / "cases" / name)]
            report([*real, *phantom_trials()], Dense.model_fields["least_confidence"].default)


if __name__ == "__main__":
    main()
