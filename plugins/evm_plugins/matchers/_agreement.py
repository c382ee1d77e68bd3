"""How well each match agrees with the motion of the matches around it."""

import numpy as np

from evm_platform.sdk import Regions, euclidean

NEAR = 0.05
"""Matches within this share of the picture's side have most say."""
TOLERANCE = 0.01
"""A usual error of position, as a share of the picture's side."""
SHAPE_TOLERANCE = 0.4
"""A usual error of shape, as the logarithm of a stretch."""
ROUNDS = 6


def agreement(first: Regions, second: Regions, pairs: np.ndarray) -> np.ndarray:
    """From 0 to 1. An affine map is fitted around each match, without it; it should carry one region onto the other."""
    here, there = first.points[pairs[:, 0]] / max(first.size), second.points[pairs[:, 1]] / max(first.size)
    nearness = (1 + (euclidean(here, here) / NEAR) ** 2) ** -3
    np.fill_diagonal(nearness, 0)
    sources = np.column_stack([there, np.ones(len(pairs))])
    moments = (sources[:, :, None] * np.column_stack([sources, here])[:, None, :]).reshape(-1, 15)
    trust = np.ones(len(pairs))
    for _ in range(ROUNDS):
        weights = nearness * trust
        sums = (weights @ moments / (weights.sum(axis=1, keepdims=True) + 1e-30)).reshape(-1, 3, 5)
        maps = np.linalg.solve(sums[:, :, :3] + 1e-9 * np.eye(3), sums[:, :, 3:])
        errors = np.linalg.norm(np.einsum("ni,nij->nj", sources, maps) - here, axis=1) / TOLERANCE
        trust = (1 + errors**2) ** -2
    carried = np.linalg.inv(first.shapes[pairs[:, 0]]) @ maps[:, :2].transpose(0, 2, 1) @ second.shapes[pairs[:, 1]]
    stretches = np.log(np.linalg.svd(carried, compute_uv=False) + 1e-9) / SHAPE_TOLERANCE
    return 1 / (1 + errors**2 + (stretches**2).sum(axis=1))
