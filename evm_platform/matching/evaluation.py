"""Precision and recall of matchers, by the rule of the thesis's section 9.3."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from evm_platform.matching.pairs import Map, Pair
from evm_platform.registry.host import Host
from evm_platform.registry.plugin import Spec, create
from evm_platform.stages.protocols import Detector, Matcher
from evm_platform.stages.regions import Matches, Regions
from evm_platform.stages.space import euclidean

MOST_DISTANCE = 0.01
"""Between the centres of corresponding regions, over the first picture's side."""
LEAST_OVERLAP = 0.55
"""Their intersection over their union."""

THESIS_MATCHERS = ("threshold", "nn", "nndr", "mrf", "hypergraph")
LOOSEST: dict[str, dict[str, float]] = {"threshold": {"angle": 1}, "nn": {"angle": 1}, "nndr": {"ratio": 1}}
"""A curve sweeps a matcher's threshold, so the matcher itself must let everything through."""
MOST_MATCHES_A_REGION = 4
"""Curves end here, where precision is under a quarter."""


@dataclass(frozen=True)
class Curve:
    """Precision and recall as ever lower scores are accepted."""

    precision: np.ndarray
    recall: np.ndarray
    correspondences: int
    """The regions of the first picture that have a true partner."""

    @property
    def f_measure(self) -> np.ndarray:
        return 2 * self.precision * self.recall / np.maximum(self.precision + self.recall, 1e-9)

    def recall_at(self, precision: float = 0.8) -> float:
        """The most recall at this precision or more: the figure of the thesis's table 9.1."""
        return float(self.recall[self.precision >= precision].max(initial=0))


def curves(
    pair: Pair, host: Host, detector: Spec = "hessian-affine", matchers: Iterable[str] = THESIS_MATCHERS
) -> dict[str, Curve]:
    """Each matcher's curve, all on the same regions."""
    finder = create(host, Detector, detector)
    first, second = pair.first.detect(finder), pair.second.detect(finder)
    truth = correspondences(first, second, pair.back)
    return {
        name: curve(first.matched(second, create(host, Matcher, {"name": name} | LOOSEST.get(name, {}))), truth)
        for name in matchers
    }


def curve(matches: Matches, truth: np.ndarray) -> Curve:
    """A region counts towards recall once, however many true partners it is matched with."""
    order = np.argsort(-matches.scores, kind="stable")[: MOST_MATCHES_A_REGION * len(truth)]
    regions, partners = matches.pairs[order].T
    right = truth[regions, partners]
    new = np.zeros(len(order))
    new[np.flatnonzero(right)[np.unique(regions[right], return_index=True)[1]]] = 1
    total = int(truth.any(axis=1).sum())
    # No threshold can part matches of equal score.
    cuts = np.flatnonzero(np.diff(matches.scores[order], append=-np.inf))
    return Curve(right.cumsum()[cuts] / (cuts + 1), new.cumsum()[cuts] / max(total, 1), total)


def correspondences(first: Regions, second: Regions, back: Map) -> np.ndarray:
    """First x second: True where two regions cover the same tissue."""
    centres = back(second.points)
    slopes = np.stack([back(second.points + step) - back(second.points - step) for step in np.eye(2) / 2], axis=2)
    truth = euclidean(first.points, centres) < MOST_DISTANCE * max(first.size)
    rows, columns = np.nonzero(truth)
    shapes = slopes[columns] @ second.shapes[columns]
    truth[rows, columns] = overlap(first.shapes[rows], shapes, centres[columns] - first.points[rows]) > LEAST_OVERLAP
    return truth


def overlap(first: np.ndarray, second: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Intersection over union of pairs of ellipses, with the second's centre at an offset from the first's."""
    turns = np.arange(1000)
    radii, angles = np.sqrt((turns + 0.5) / len(turns)), turns * np.pi * (3 - np.sqrt(5))
    disc = radii * np.array([np.cos(angles), np.sin(angles)])  # A sunflower's seeds cover it evenly.
    in_second = np.linalg.inv(second) @ (first @ disc - offsets[:, :, None])
    area, other_area = np.abs(np.linalg.det(first)), np.abs(np.linalg.det(second))
    shared = area * ((in_second**2).sum(axis=1) <= 1).mean(axis=1)
    return shared / (area + other_area - shared)
