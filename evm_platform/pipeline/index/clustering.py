"""Kernel, learner, clusterer: the step that makes both the quality clusters and the segments."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evm_platform.base.arrays import Descriptions, spread
from evm_platform.stages.method import Clustering
from evm_platform.stages.space import BLOCK, FEWEST_TO_EMBED, EmbeddedSpace, Space, euclidean


@dataclass(frozen=True)
class Clusters:
    labels: np.ndarray
    """From 1, in order of first appearance."""
    positions: np.ndarray
    """The first two coordinates of the embedding."""


def cluster(stage: Clustering, rows: np.ndarray, take: Callable[[np.ndarray], Descriptions]) -> Clusters:
    """Cluster the frames in `rows` (frame numbers less one): fit on a spread of them, and place the rest."""
    labels, positions = np.arange(len(rows)), np.zeros((len(rows), 2), np.float32)
    if len(rows) < FEWEST_TO_EMBED:
        positions[:, 0] = labels
        return Clusters(labels + 1, positions)
    fitted = spread(len(rows), stage.fit_frames)
    space = EmbeddedSpace.fit(Space(stage.kernel, take(rows[fitted])), stage.learner, rows[fitted] + 1)
    known = stage.clusterer.label(space.points)
    if not isinstance(known, np.ndarray) or known.shape != fitted.shape or known.dtype.kind not in "iu":
        raise stage.clusterer.fault("must return one whole number for each point.")
    width = min(2, space.points.shape[1])
    labels[fitted], positions[fitted, :width] = known, space.points[:, :width]
    others = np.setdiff1d(np.arange(len(rows)), fitted)
    for start in range(0, len(others), BLOCK):
        block = others[start : start + BLOCK]
        points = space.place(take(rows[block]))
        labels[block] = known[euclidean(points, space.points).argmin(axis=1)]
        positions[block, :width] = points[:, :width]
    _, first_seen, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return Clusters(first_seen.argsort().argsort()[inverse] + 1, positions)
