"""The MRF against brute force: every labelling of a tiny graph, by the thesis's equations written out plainly."""

from functools import cache
from itertools import permutations, product

import numpy as np
import pytest

from evm_platform import EvmError
from evm_plugins.matchers.mrf import MarkovRandomField
from tests.pictures import made_up_regions, random_patterns

ALPHA = 0.5
THESIS = MarkovRandomField(alpha=ALPHA, reorient=False, candidates=5, iterations=40)


def energy_of(first, second):
    """Equation 9.1 as a function of a labelling, in which None is the null label."""

    @cache
    def angle(node, label, node_angle, label_angle):
        one = first.describe_at(np.array([node]), np.array([node_angle]))[0]
        other = second.describe_at(np.array([label]), np.array([label_angle]))[0]
        return np.arccos(min(one @ other, 1)) / (np.pi / 2)

    def unary(p, label):
        if label is None:
            return ALPHA * (1 - min(unary(p, each) for each in range(len(second))))
        return angle(p, label, first.angles[p], second.angles[label])

    @cache
    def pairwise(p, q, of_p, of_q):
        if of_p is not None and of_p == of_q:
            return np.inf
        if np.linalg.norm(first.points[p] - first.points[q]) >= 10:
            return 0
        if of_p is None or of_q is None:
            return ALPHA
        if np.linalg.norm(second.points[of_p] - second.points[of_q]) >= 20:
            return np.inf
        return angle(q, of_q, first.angles[p], second.angles[of_p])

    def energy(labels):
        pairs = permutations(range(len(labels)), 2)
        return sum(map(unary, range(len(labels)), labels)) + sum(pairwise(p, q, labels[p], labels[q]) for p, q in pairs)

    return energy


def tiny_pair(seed):
    """Four nodes and five labels. Three of the labels are nodes, turned and somewhat changed."""
    random = np.random.default_rng(seed)
    points, patterns, angles = random.uniform(0, 16, (4, 2)), random_patterns(random, 4), random.uniform(0, 7, 4)
    turn = random.uniform(0, 7)
    turned = patterns[:3] * np.exp(-1j * turn * np.arange(1, 4)) + 0.4 * random_patterns(random, 3)
    return made_up_regions(points, patterns, angles), made_up_regions(
        np.vstack([1.5 * points[:3], random.uniform(0, 40, (2, 2))]),
        np.vstack([turned, random_patterns(random, 2)]),
        np.append(angles[:3] + turn, random.uniform(0, 7, 2)),
    )


def test_belief_propagation_finds_the_least_energy():
    excess = []
    for seed in range(60):
        first, second = tiny_pair(seed)
        energy = energy_of(first, second)
        found = dict(THESIS.match(first, second).pairs.tolist())
        least = min(map(energy, product([None, *range(5)], repeat=4)))
        excess.append(energy([found.get(node) for node in range(4)]) - least)
    # With loops in the graph it is not exact, but it never breaks a constraint.
    assert np.mean(np.array(excess) < 1e-6) >= 0.9
    assert np.isfinite(excess).all()


@pytest.mark.parametrize("iterations", [1, 20])
@pytest.mark.parametrize("seed", range(5))
def test_labels_are_unique_and_neighbours_stay_neighbours(seed, iterations):
    random = np.random.default_rng(seed)
    first, second = (made_up_regions(random.uniform(0, 100, (n, 2)), random_patterns(random, n)) for n in (150, 90))
    nodes, labels = MarkovRandomField(alpha=0.8, iterations=iterations).match(first, second).pairs.T
    assert len(set(labels)) == len(set(nodes)) == len(nodes) > 10
    here, there = (
        np.linalg.norm(each[:, None] - each, axis=2) for each in (first.points[nodes], second.points[labels])
    )
    assert (there[here < 10] < 20).all()


def test_reorienting_recovers_regions_whose_dominant_angle_is_wrong():
    random = np.random.default_rng(0)
    points, patterns = random.uniform(0, 100, (80, 2)), random_patterns(random, 80)
    first, second = made_up_regions(points, patterns), made_up_regions(points, patterns, random.uniform(0, 7, 80))
    right = [np.equal(*matcher.match(first, second).pairs.T).sum() for matcher in (MarkovRandomField(), THESIS)]
    assert right[0] > 40 > 2 * right[1]


def test_a_graph_too_dense_to_hold_is_refused():
    random = np.random.default_rng(0)
    crowd = made_up_regions(random.uniform(0, 5, (500, 2)), random_patterns(random, 500))
    with pytest.raises(EvmError, match="node_reach"):
        MarkovRandomField(candidates=20).match(crowd, crowd)
