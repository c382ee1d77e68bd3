"""The thesis's Markov random field: neighbouring regions must stay neighbours, and turn alike."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, reduce

import numpy as np

from evm_platform.sdk import EvmError, Field, Matcher, Matches, Regions, euclidean
from evm_plugins._vectors import unit_rows
from evm_plugins.matchers._agreement import agreement
from evm_plugins.matchers._angles import NO_MATCHES, angle, angles_between, nearest
from evm_plugins.matchers._labelling import NULL, Problem, solve

TURNS = 24
"""Regions are described again at this many orientations; costs between them are interpolated."""
TURNS_A_RADIAN = TURNS / (2 * np.pi)
MOST_COMBINATIONS = 30_000_000


@dataclass(frozen=True)
class Candidates:
    """The matches that each node may choose from. Each array begins nodes x candidates; angles count in turns."""

    labels: np.ndarray
    costs: np.ndarray
    """Equation 9.3."""
    turned_costs: np.ndarray
    """The same, with the node described again at each of the TURNS."""
    label_angles: np.ndarray
    rotations: np.ndarray
    """From the node to the label."""

    def cost_beside(self, match: np.ndarray, neighbour: np.ndarray) -> np.ndarray:
        """Equation 9.8b: how unlike a match's regions are under its neighbour's rotation. Indices run row by row."""
        position = self.label_angles.take(match) - self.rotations.take(neighbour)
        lower = np.floor(position)
        below, above = (self.turned_costs.take(match * TURNS + (lower.astype(int) + step) % TURNS) for step in (0, 1))
        return below + (position - lower) * (above - below)


class MarkovRandomField(Matcher):
    alpha: float = Field(default=0.4, gt=0, le=1, description="The price of no match: higher gives more, less sure.")
    node_reach: float = Field(default=0.1, gt=0, le=1, description="Neighbours in the first picture, over its side.")
    label_reach: float = Field(default=0.2, gt=0, le=2, description="Neighbours in the second picture, over its side.")
    candidates: int = Field(default=4, ge=1, le=20, description="A region chooses among this many that look alike.")
    iterations: int = Field(default=20, ge=1, le=200, description="Rounds of belief propagation.")
    reorient: bool = Field(
        default=True, description="Compare two regions at their best rotation; the thesis trusts their dominant ones."
    )

    def match(self, first: Regions, second: Regions) -> Matches:
        if not len(first) or not len(second):
            return NO_MATCHES
        candidates = self._candidates(first, second)
        chosen = solve(self._problem(first, second, candidates), self.iterations)
        nodes = np.flatnonzero(chosen != NULL)
        pairs = np.column_stack([nodes, candidates.labels[nodes, chosen[nodes]]])
        return Matches(pairs, agreement(first, second, pairs))

    def _problem(self, first: Regions, second: Regions, candidates: Candidates) -> Problem:
        """The energy of equation 9.1, less that of giving every node the null label."""
        edges = np.array(np.nonzero(np.triu(_neighbours(first, self.node_reach))))
        if edges.shape[1] * self.candidates**2 > MOST_COMBINATIONS:
            raise EvmError("Too many regions are neighbours for mrf. Lower its node_reach, or the detector's most.")
        labels = candidates.labels
        null_costs = self.alpha * (1 - candidates.costs.min(axis=1, keepdims=True))
        # No label is its own neighbour, so this also forbids neighbours to share one.
        together = _neighbours(second, self.label_reach)[labels[edges[0], :, None], labels[edges[1], None, :]]
        allowed = np.array(np.nonzero(together))
        p, q = edges[:, allowed[0]] * labels.shape[1] + allowed[1:]
        pairwise = candidates.cost_beside(p, q) + candidates.cost_beside(q, p) - 2 * self.alpha
        return Problem(labels, candidates.costs - null_costs, edges, allowed, pairwise)

    def _candidates(self, first: Regions, second: Regions) -> Candidates:
        turned, descriptors = _described_all_round(first.describe_at, len(first)), unit_rows(second.descriptors)
        if self.reorient:
            # Every second turn is close enough to draw up a short list.
            angles = angle(reduce(np.maximum, (turned[:, turn] @ descriptors.T for turn in range(0, TURNS, 2))))
        else:
            angles = angles_between(first, second)
        labels = nearest(angles, self.candidates)
        turned_costs = angle(descriptors[labels] @ turned.transpose(0, 2, 1))
        if self.reorient:
            costs, node_angles = turned_costs.min(axis=2), turned_costs.argmin(axis=2)
        else:
            costs, node_angles = np.take_along_axis(angles, labels, axis=1), first.angles[:, None] * TURNS_A_RADIAN
        label_angles = second.angles[labels] * TURNS_A_RADIAN
        return Candidates(labels, costs, turned_costs, label_angles, label_angles - node_angles)


def _neighbours(regions: Regions, reach: float) -> np.ndarray:
    near = euclidean(regions.points, regions.points) < reach * max(regions.size)
    np.fill_diagonal(near, False)
    return near


@lru_cache(maxsize=12)
def _described_all_round(describe_at: Callable[[np.ndarray, np.ndarray], np.ndarray], count: int) -> np.ndarray:
    """Regions x TURNS x entries. It is kept, since a view is matched with one frame after another."""
    angles = np.tile(np.arange(TURNS) / TURNS_A_RADIAN, count)
    return unit_rows(describe_at(np.repeat(np.arange(count), TURNS), angles)).reshape(count, TURNS, -1)
