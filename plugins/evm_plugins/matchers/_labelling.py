"""Min-sum belief propagation for matching: each node takes one of its candidate labels, or the null label."""

from dataclasses import dataclass

import numpy as np

NULL = -1
DAMPING = 0.5


@dataclass(frozen=True)
class Problem:
    """Costs are relative to the null label, which costs nothing alone or beside any neighbour.

    A choice is one candidate of one node, numbered row by row through `labels`.
    """

    labels: np.ndarray
    """Nodes x candidates. No label may go to two nodes."""
    unary: np.ndarray
    """Nodes x candidates."""
    edges: np.ndarray
    """2 x edges: the pairs of neighbouring nodes, each once."""
    allowed: np.ndarray
    """3 x n: an edge, and a candidate for each of its ends. Two labels that are not listed cost infinitely much."""
    pairwise: np.ndarray
    """n: the cost of each allowed combination."""


def solve(problem: Problem, iterations: int) -> tuple[np.ndarray, np.ndarray]:
    """Each node's candidate or NULL, within the constraints, and how much energy that saves over its null label."""
    beliefs = _propagate(problem, iterations)
    return _decode(problem, beliefs)


def _propagate(problem: Problem, iterations: int) -> np.ndarray:
    nodes, count = problem.labels.shape
    edges = problem.edges.shape[1]
    edge, first, second = problem.allowed
    # Messages are candidates x ends of edges, each addressed to that end.
    receivers = problem.edges.ravel()
    to_first, to_second = first * 2 * edges + edge, second * 2 * edges + edges + edge
    targets, sources = np.concatenate([to_first, to_second]), np.concatenate([to_second, to_first])
    costs = np.tile(problem.pairwise, 2).astype(np.float32)
    messages = np.zeros((count, 2 * edges), np.float32)
    rivalry = np.zeros((count, nodes), np.float32)
    unary, labels = problem.unary.T.astype(np.float32), problem.labels.T
    beliefs = unary
    for _ in range(iterations):
        cavity = beliefs.take(receivers, axis=1) - messages
        best = np.zeros(messages.size, np.float32)
        np.minimum.at(best, targets, cavity.take(sources) + costs)
        beside_null = np.roll(np.minimum(cavity.min(axis=0), 0), edges)
        messages += (1 - DAMPING) * (best.reshape(messages.shape) - beside_null - messages)
        rivalry += (1 - DAMPING) * (_rivalry(beliefs - rivalry, labels) - rivalry)
        beliefs = unary + rivalry + np.array([np.bincount(receivers, each, nodes) for each in messages], np.float32)
    return beliefs.T


def _rivalry(beliefs: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The uniqueness constraint's messages: what the keenest other node would lose by giving up the label."""
    nodes = np.broadcast_to(np.arange(labels.shape[1]), labels.shape)
    gains = _least_of_others(beliefs, nodes) - beliefs
    return -_least_of_others(-gains, labels)


def _least_of_others(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each entry, the least of 0 and the other values in its group."""
    order = np.lexsort((values.ravel(), groups.ravel()))
    ranked, group = np.append(values.ravel()[order], 0), np.append(groups.ravel()[order], -1)
    leader = np.searchsorted(group[:-1], group[:-1])
    other = leader + (leader == np.arange(len(order)))
    least = np.empty(values.size, np.float32)
    least[order] = np.where(group[other] == group[:-1], np.minimum(ranked[other], 0), 0)
    return least.reshape(values.shape)


def _decode(problem: Problem, beliefs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    nodes = np.arange(len(beliefs))
    strength = beliefs.min(axis=1)
    chosen = np.where(strength < 0, beliefs.argmin(axis=1), NULL)
    order = np.argsort(strength, kind="stable")
    order = order[chosen[order] != NULL]
    keep = order[np.unique(problem.labels[order, chosen[order]], return_index=True)[1]]
    chosen[np.setdiff1d(nodes, keep)] = NULL
    edge, first, second = problem.allowed
    a, b = problem.edges
    used = (chosen[a[edge]] == first) & (chosen[b[edge]] == second)
    broken = (chosen[a] != NULL) & (chosen[b] != NULL)
    broken[edge[used]] = False
    chosen[np.where(strength[a] > strength[b], a, b)[broken]] = NULL
    return chosen, -strength
