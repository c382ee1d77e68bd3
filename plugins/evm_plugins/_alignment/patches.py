"""Matches the learned patch features of a picture against those of views."""

from collections.abc import Sequence

import cv2
import numpy as np

from evm_platform.sdk import Kernel, Picture
from evm_plugins._alignment.detail import grid
from evm_plugins._alignment.warp import Warp

FEWEST_MATCHES = 8
ORDINARY = 0.7
"""A patch's ordinary likeness is the one that this share of other pictures does not beat."""


def unit_patches(picture: Picture, kernel: Kernel) -> np.ndarray:
    def compute() -> np.ndarray:
        rows = picture.describe(kernel).astype(np.float32)
        if rows.ndim != 2 or not (len(rows) ** 0.5).is_integer():
            raise kernel.fault(
                "cannot serve as a locator's patches: it must give one row for each cell of a square grid."
            )
        return rows / (np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None] + 1e-6)

    return picture.cached(f"unit {kernel.key}", compute)


def _best_likeness(patches: np.ndarray, others: Sequence[np.ndarray]) -> np.ndarray:
    """Others x patches: each patch's cosine with its best match in each other picture."""
    columns = np.ascontiguousarray(patches.T)
    return np.stack([(other @ columns).max(axis=0) for other in others])


def ordinary_likeness(patches: np.ndarray, rivals: Sequence[np.ndarray]) -> np.ndarray:
    """How good a match each patch finds in a picture of some other place."""
    return np.sort(_best_likeness(patches, rivals), axis=0)[int(ORDINARY * len(rivals))]


def most_telling_first(patches: np.ndarray, views: Sequence[np.ndarray]) -> list[int]:
    """Ranks views by the patches that match them unusually well. Lumen and plain wall match every view."""
    cells = round(len(patches) ** 0.5)
    chequered = np.indices((cells, cells)).sum(axis=0).ravel() % 2 == 0
    likeness = _best_likeness(patches[chequered & patches.any(axis=1)], views)
    excess = np.maximum(likeness - np.median(likeness, axis=0), 0)
    return np.argsort(-(excess**2).sum(axis=1), kind="stable").tolist()


class PatchMatch:
    """The patches of a view and of a picture that are each other's best match."""

    def __init__(self, view: np.ndarray, picture: np.ndarray) -> None:
        self.cosines = view @ picture.T
        self.centres = grid(round(len(view) ** 0.5))
        partners, best = self.cosines.argmax(axis=1), self.cosines.max(axis=1)
        self.in_view = np.flatnonzero((best >= self.cosines.max(axis=0)[partners]) & (best > 0))
        self.in_picture, self.likeness = partners[self.in_view], best[self.in_view]

    def warp(self) -> Warp | None:
        """From the view to the picture, if enough matches agree on one that is no mirror image."""
        if len(self.in_view) < FEWEST_MATCHES:
            return None
        source, target = self.centres[self.in_view], self.centres[self.in_picture]
        cell = float(self.centres[1, 0] - self.centres[0, 0])
        found, inliers = cv2.estimateAffine2D(source, target, ransacReprojThreshold=cell, maxIters=200, refineIters=0)
        if found is None or inliers.sum() < FEWEST_MATCHES:
            return None
        agree = inliers.ravel() > 0
        overall = np.linalg.lstsq(np.column_stack([source, np.ones(len(source))])[agree], target[agree])[0].T
        if np.linalg.det(overall[:, :2]) < 0.1:
            return None
        return Warp(source, target, self.likeness, 2.5 * cell, overall).robust(agree, tolerance=1.6 * cell)
