"""Fits PATTERN_ODDS and PATTERN_RADIUS of plugins/evm_plugins/_evidence.py to generated patients, and prints them.

Every site is carried from its likeliest views into the frames of the later examination. The odds that a point is right
are a logistic regression on what supports it, and its log radius is a quantile regression.
"""

import math
from collections.abc import Iterator

import numpy as np
from sklearn.linear_model import LogisticRegression, QuantileRegressor

import evm_platform
from evm_adapters.phantom import Phantom, Scope
from evm_platform.base.threads import one_blas_thread
from evm_platform.baseline.views import site_views
from evm_platform.examination import open_examination
from evm_platform.reading import read_pictures
from evm_plugins._alignment import placing
from evm_plugins._alignment.detail import pixels_of
from evm_plugins._alignment.patches import PatchMatch, most_telling_first, patches_of
from evm_plugins._alignment.refine import refine
from evm_plugins._evidence import PatternEvidence

KINDS = [
    {"change": 0.1},
    {"change": 0.45, "turn": 150},
    {"change": 0.3, "later_light": "narrow", "turn": -40},
    {"healed": True, "change": 0.2, "turn": 70},
    {"healed": True, "change": 0.4, "later_scope": Scope.from_seed(1)},
    {"soft": 0.6, "later_scope": Scope.from_seed(2), "turn": -100},
    {"later_distance": 0.6, "change": 0.3},
    {"distance": 0.7, "later_distance": 1.4, "turn": 30},
]
EVERY = 3
VIEWS = 3
COVERED = 0.95
"""More than the nine in ten that a radius promises, since following a point between detections adds to its error."""


def samples(patient: Phantom) -> Iterator[tuple[float, ...]]:
    """Each point's evidence, its error in the detail image, and whether it is right. One out of view has no error."""
    baseline = evm_platform.index(patient.diagnostic, patient.diagnostic.marks)
    locator, views, film = baseline.method.locator, site_views(baseline), patient.surveillance
    truth = {(row.frame, row.site): row for row in film.truth}
    numbers = range(1, len(film) + 1, EVERY)
    examination = open_examination([film[number - 1] for number in numbers], evm_platform.Host())
    described = [patches_of(view.picture, locator.patches) for view in views]
    for number, picture in zip(numbers, read_pictures(examination), strict=True):
        patches = patches_of(picture, locator.patches)
        for position in most_telling_first(patches, described)[:VIEWS]:
            view, rough = views[position], PatchMatch(described[position], patches).warp()
            alignment = rough and refine(view.picture, picture, rough)
            if not alignment or placing.same_place(alignment) < 0.5:
                continue
            for site, point in view.sites.items():
                there, evidence = placing.carried(alignment, view, point, picture)
                if not picture.contains(there):
                    continue
                if (row := truth.get((number, site))) is None:
                    yield *evidence, math.nan, False
                else:
                    error = math.dist(picture.placement.to_frame(there), (row.x, row.y))
                    yield *evidence, error / picture.placement.scale_x / pixels_of(picture, 1), error <= row.radius


def main() -> None:
    patients = [
        Phantom(seed=300 + n, frames=300, probes=2, spoilt=0, varied=True, **kind) for n, kind in enumerate(KINDS)
    ]
    table = np.array([row for patient in patients for row in samples(patient)])
    evidence, errors, right = table[:, :-2], table[:, -2], table[:, -1]
    print(f"{len(table)} points, of which {right.mean():.3f} are right")
    odds = LogisticRegression(C=1).fit(evidence, right)
    in_view = ~np.isnan(errors)
    log_errors = np.log(np.maximum(errors[in_view], 0.1))
    radius = QuantileRegressor(quantile=COVERED, alpha=0.001).fit(evidence[in_view], log_errors)
    for name, model in (("PATTERN_ODDS", odds), ("PATTERN_RADIUS", radius)):
        terms = (f"{term}={weight:.2f}" for term, weight in zip(PatternEvidence._fields, model.coef_.flat, strict=True))
        print(f"{name} = Regression({np.ravel(model.intercept_)[0]:.2f}, PatternEvidence({', '.join(terms)}))")


if __name__ == "__main__":
    with one_blas_thread():
        main()
