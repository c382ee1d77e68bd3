"""The matchers, against OpenCV's and against known correspondences."""

import cv2
import numpy as np
import pytest
from scipy.optimize import minimize

from evm_platform.matching.evaluation import THESIS_MATCHERS, curves
from evm_platform.matching.pairs import warped_pairs
from evm_platform.registry.plugin import create
from evm_platform.sdk import Matcher
from evm_plugins.matchers.hypergraph import Hypergraph, nearest_substochastic
from evm_plugins.matchers.nn import NearestNeighbour
from evm_plugins.matchers.nndr import DistanceRatio
from evm_plugins.matchers.threshold import Threshold
from tests.pictures import made_up_regions, random_patterns, tissue


def scattered(seed, count=60):
    random = np.random.default_rng(seed)
    return made_up_regions(random.uniform(0, 100, (count, 2)), random_patterns(random, count))


def pairs_of(matches):
    return set(map(tuple, matches.pairs.tolist()))


def test_the_simple_matchers_agree_with_opencv():
    first, second = scattered(0), scattered(1)
    ranked = cv2.BFMatcher().knnMatch(first.descriptors, second.descriptors, len(second))
    chord = 2 * np.sin(0.3 * np.pi / 4)
    expected = {
        Threshold(angle=0.3): [each for row in ranked for each in row if each.distance <= chord],
        NearestNeighbour(angle=0.3): [row[0] for row in ranked if row[0].distance <= chord],
        DistanceRatio(ratio=0.8): [row[0] for row in ranked if row[0].distance <= 0.8 * row[1].distance],
    }
    for matcher, found in expected.items():
        assert len(found) > 5
        assert pairs_of(matcher.match(first, second)) == {(each.queryIdx, each.trainIdx) for each in found}


@pytest.mark.parametrize("name", THESIS_MATCHERS)
@pytest.mark.parametrize("counts", [(0, 0), (0, 5), (5, 0), (1, 1), (2, 5), (5, 4)])
def test_few_regions_or_none_are_no_fault(host, name, counts):
    matches = create(host, Matcher, name).match(scattered(0, counts[0]), scattered(0, counts[1]))
    assert matches.pairs.shape == (len(matches.scores), 2)
    assert (matches.pairs < counts).all()
    assert np.isfinite(matches.scores).all()


def test_the_hypergraph_tells_twins_apart_by_their_layout():
    random = np.random.default_rng(0)
    points, patterns = random.uniform(0, 100, (30, 2)), np.repeat(random_patterns(random, 15), 2, axis=0)
    sheared = made_up_regions(points @ [[0.5, 0.6], [-0.9, 0.2]] + 7, patterns)
    found = pairs_of(Hypergraph(share=1).match(made_up_regions(points, patterns), sheared))
    assert found == {(index, index) for index in range(30)}


def test_its_projection_finds_the_same_optimum_as_a_general_solver():
    affinity = np.random.default_rng(0).uniform(0.1, 2, (3, 4)) ** 3
    limits = [
        {"type": "eq", "fun": lambda x: x.sum() - 2.5},
        {"type": "ineq", "fun": lambda x: 1 - np.concatenate([x.reshape(3, 4).sum(axis) for axis in (0, 1)])},
    ]
    best = minimize(lambda x: x @ np.log(x / affinity.ravel()), [0.2] * 12, bounds=[(1e-9, 1)] * 12, constraints=limits)
    assert nearest_substochastic(affinity, 2.5).ravel() == pytest.approx(best.x, abs=0.005)


@pytest.mark.parametrize(("kind", "gain"), [("viewpoint", 1), ("deformation", 1), ("changed", 1.5)])
def test_the_mrf_recalls_more_than_its_rivals(host, kind, gain):
    recalls = {name: each.recall_at(0.8) for name, each in curves(warped_pairs(tissue())[kind], host).items()}
    assert recalls.pop("mrf") > max(0.5, gain * max(recalls.values()))
