"""Zass and Shashua's probabilistic hypergraph matching, on the area ratios of four regions."""

from itertools import combinations, product

import numpy as np

from evm_platform.sdk import Field, Matcher, Matches, Regions, euclidean
from evm_plugins.matchers._angles import NO_MATCHES, angles_between, nearest

CORNERS = 4
CANDIDATES = 2
"""A hyperedge is compared with those that the nearest descriptors of its corners form."""
PROJECTIONS = 50


class Hypergraph(Matcher):
    neighbours: int = Field(default=7, ge=3, le=12, description="A region forms hyperedges with this many others.")
    width: float = Field(default=0.05, gt=0, le=1, description="Area ratios that differ by this much count as unlike.")
    share: float = Field(default=0.5, gt=0, le=1, description="The share of the regions that is expected to match.")

    def match(self, first: Regions, second: Regions) -> Matches:
        if min(len(first), len(second)) < CORNERS:
            return NO_MATCHES
        affinity = self._marginal_affinity(first, second)
        chances = nearest_substochastic(affinity, self.share * min(affinity.shape))
        rows, best = np.arange(len(first)), chances.argmax(axis=1)
        mutual = (chances.argmax(axis=0)[best] == rows) & (chances[rows, best] >= 0.5)
        return Matches(np.column_stack([rows, best])[mutual], affinity[rows, best][mutual])

    def _marginal_affinity(self, first: Regions, second: Regions) -> np.ndarray:
        """For each pair of regions, the summed likeness of the hyperedges in which they correspond."""
        around = nearest(euclidean(first.points, first.points), self.neighbours + 1)
        groups = np.sort(around[:, list(combinations(range(around.shape[1]), CORNERS))].reshape(-1, CORNERS))
        edges = np.unique(groups, axis=0).T
        candidates = nearest(angles_between(first, second), CANDIDATES)
        ratios = _area_ratios(first.points, edges)
        affinity = np.full((len(first), len(second)), 1e-6)
        for picks in product(range(CANDIDATES), repeat=CORNERS):
            partners = candidates[edges, np.array(picks)[:, None]]
            likeness = np.exp(-((_area_ratios(second.points, partners) - ratios) ** 2).sum(axis=0) / self.width**2)
            np.add.at(affinity.ravel(), (edges * len(second) + partners).ravel(), np.tile(likeness, CORNERS))
        return affinity


def _area_ratios(points: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The signed areas of each hyperedge's four triangles, over their total. No affine map changes them."""
    x, y = points[:, 0].take(edges), points[:, 1].take(edges)
    triangles = combinations(range(CORNERS), 3)
    areas = np.array([(x[b] - x[a]) * (y[c] - y[a]) - (x[c] - x[a]) * (y[b] - y[a]) for a, b, c in triangles])
    return areas / (np.abs(areas).sum(axis=0) + 1e-9)


def nearest_substochastic(affinity: np.ndarray, total: float) -> np.ndarray:
    """The matrix nearest in relative entropy whose entries sum to `total`, and each row and column to at most 1."""
    rows, columns = np.ones(affinity.shape[0]), np.ones(affinity.shape[1])
    for _ in range(PROJECTIONS):
        row_sums = affinity @ columns
        scale = total / (rows @ row_sums)
        rows = np.minimum(1, 1 / (scale * row_sums))
        columns = np.minimum(1, 1 / (scale * (rows @ affinity)))
    return scale * rows[:, None] * affinity * columns
