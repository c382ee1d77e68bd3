"""Chapter 9's Markov random field: neighbouring regions must stay neighbours and turn alike."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from evm_platform.sdk import Field, Matcher, Matches, Regions, euclidean
from evm_plugins.matchers._angles import NO_MATCHES, angle, angles_between, nearest, unit
from evm_plugins.matchers._labelling import NULL, Problem, solve

TURNS = 24
"""Regions are described again at this many angles; costs between them are interpolated."""


class MarkovRandomField(Matcher):
    alpha: float = Field(default=0.5, gt=0, le=1, description="The price of no match: higher gives more, less sure.")
    node_reach: float = Field(default=0.1, gt=0, le=1, description="Neighbours in the first picture, over its side.")
    label_reach: float = Field(default=0.2, gt=0, le=2, description="Neighbours in the second picture, over its side.")
    candidates: int = Field(
        default=6, ge=1, le=20, description="A region chooses among this many that look most alike."
    )
    iterations: int = Field(default=10, ge=1, le=200, description="Rounds of belief propagation.")

    def match(self, first: Regions, second: Regions) -> Matches:
        if not len(first) or not len(second):
            return NO_MATCHES
        problem = self.problem(first, second)
        chosen, savings = solve(problem, self.iterations)
        nodes = np.flatnonzero(chosen != NULL)
        return Matches(np.column_stack([nodes, problem.labels[nodes, chosen[nodes]]]), savings[nodes])

    def problem(self, first: Regions, second: Regions) -> Problem:
        """The energy of equation 9.1, less that of giving every node the null label."""
        angles = angles_between(first, second)
        labels = nearest(angles, self.candidates)
        null = self.alpha * (1 - angles.min(axis=1, keepdims=True))
        edges = np.array(np.nonzero(np.triu(_neighbours(first, self.node_reach))))
        together = _neighbours(second, self.label_reach)[labels[edges[0], :, None], labels[edges[1], None, :]]
        edge, of_p, of_q = allowed = np.array(np.nonzero(together))
        p, q = edges[0, edge] * labels.shape[1] + of_p, edges[1, edge] * labels.shape[1] + of_q
        cost = _turned_costs(first, second, labels)
        pairwise = cost(p, q) + cost(q, p) - 2 * self.alpha
        return Problem(labels, np.take_along_axis(angles, labels, axis=1) - null, edges, allowed, pairwise)


def _neighbours(regions: Regions, reach: float) -> np.ndarray:
    near = euclidean(regions.points, regions.points) < reach * max(regions.size)
    np.fill_diagonal(near, False)
    return near


def _turned_costs(first: Regions, second: Regions, labels: np.ndarray) -> Callable[..., np.ndarray]:
    """Equation 9.8b: how unlike the regions of one candidate match are, under the rotation of another."""
    turned = _described_all_round(first.describe_at, len(first))
    table = angle(unit(second.descriptors)[labels] @ turned.transpose(0, 2, 1)).reshape(-1, TURNS)
    label_angles = (second.angles[labels] * (TURNS / (2 * np.pi))).astype(np.float32)
    rotations = label_angles - (first.angles[:, None] * (TURNS / (2 * np.pi))).astype(np.float32)

    def cost(match: np.ndarray, neighbour: np.ndarray) -> np.ndarray:
        position = label_angles.take(match) - rotations.take(neighbour)
        lower = np.floor(position)
        below, above = (table.take(match * TURNS + (lower.astype(int) + step) % TURNS) for step in (0, 1))
        return below + (position - lower) * (above - below)

    return cost


@lru_cache(maxsize=16)
def _described_all_round(describe_at: Callable[[np.ndarray, np.ndarray], np.ndarray], count: int) -> np.ndarray:
    """Regions x TURNS x entries. It is kept, since a view is matched with one frame after another."""
    angles = np.arange(TURNS) * (2 * np.pi / TURNS)
    return unit(describe_at(np.repeat(np.arange(count), TURNS), np.tile(angles, count))).reshape(count, TURNS, -1)
