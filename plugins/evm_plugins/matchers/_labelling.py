"""Min-sum belief propagation for matching: each node takes one of its candidate labels, or the null label."""

from dataclasses import dataclass

import numpy as np

NULL = -1
DAMPING = 0.5


@dataclass(frozen=True)
class Problem:
    """Costs are relative to the null label, which costs nothing alone or beside any neighbour."""

    labels: np.ndarray
    """Nodes x candidates. No label may go to two nodes."""
    unary: np.ndarray
    """Nodes x candidates."""
    edges: np.ndarray
    """2 x edges: the pairs of neighbouring nodes, each once."""
    allowed: np.ndarray
    """3 x n: an edge, and a candidate for each of its ends. Two candidates that are not listed cost infinitely much."""
    pairwise: np.ndarray
    """n: the cost of each allowed combination."""


def solve(problem: Problem, iterations: int) -> np.ndarray:
    """Each node's candidate, or NULL. The constraints hold even where the beliefs have not settled."""
    beliefs = _propagate(problem, iterations)
    costs = beliefs.min(axis=1)
    chosen = np.where(costs < 0, beliefs.argmin(axis=1), NULL)
    return _without_conflicts(problem, chosen, costs)


def _propagate(problem: Problem, iterations: int) -> np.ndarray:
    """Nodes x candidates: how much more the best labelling with that choice costs than the best with NULL there."""
    nodes, count = problem.labels.shape
    # Messages are candidates x ends: the first ends of all edges, then their second ends.
    receivers = problem.edges.ravel()
    ends = len(receivers)
    messages = np.zeros((count, ends), np.float32)
    edge, first, second = problem.allowed
    to_first, to_second = first * ends + edge, second * ends + ends // 2 + edge
    targets, sources = np.concatenate([to_first, to_second]), np.concatenate([to_second, to_first])
    pairwise = np.tile(problem.pairwise, 2).astype(np.float32)
    beliefs = unary = problem.unary.T.astype(np.float32)
    rivalry = np.zeros_like(unary)
    for _ in range(iterations):
        without_message = beliefs.take(receivers, axis=1) - messages
        beside_candidate = np.zeros_like(messages)
        np.minimum.at(beside_candidate.ravel(), targets, without_message.take(sources) + pairwise)
        beside_null = np.roll(np.minimum(without_message.min(axis=0), 0), ends // 2)
        messages += (1 - DAMPING) * (beside_candidate - beside_null - messages)
        rivalry += (1 - DAMPING) * (_rivalry(beliefs - rivalry, problem.labels.T) - rivalry)
        beliefs = unary + rivalry + np.array([np.bincount(receivers, row, nodes) for row in messages], np.float32)
    return beliefs.T


def _rivalry(beliefs: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The uniqueness constraint's messages: what the keenest other node would lose by giving up the label."""
    nodes = np.broadcast_to(np.arange(labels.shape[1]), labels.shape)
    over_next_best = beliefs - _least_of_others(beliefs, nodes)
    return -_least_of_others(over_next_best, labels)


def _least_of_others(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each entry, the least of 0 and the other values in its group."""
    least, runner_up = np.zeros((2, groups.max() + 1), np.float32)
    np.minimum.at(least, groups.ravel(), values.ravel())
    leads = values == least[groups]
    np.minimum.at(runner_up, groups[~leads], values[~leads])
    leads_alone = leads & (np.bincount(groups[leads], minlength=len(least))[groups] == 1)
    return np.where(leads_alone, runner_up[groups], least[groups])


def _without_conflicts(problem: Problem, chosen: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Of two nodes whose choices exclude each other, the less sure takes the null label."""
    surest_first = np.argsort(costs, kind="stable")[: np.count_nonzero(chosen != NULL)]
    _, owners = np.unique(problem.labels[surest_first, chosen[surest_first]], return_index=True)
    chosen[np.delete(surest_first, owners)] = NULL
    edge, first, second = problem.allowed
    p, q = problem.edges
    forbidden = (chosen[p] != NULL) & (chosen[q] != NULL)
    forbidden[edge[(chosen[p[edge]] == first) & (chosen[q[edge]] == second)]] = False
    chosen[np.where(costs[p] > costs[q], p, q)[forbidden]] = NULL
    return chosen
