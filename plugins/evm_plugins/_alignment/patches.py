"""Matches the learned patch features of a picture against those of views."""

from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np

from evm_platform.sdk import Kernel, Picture
from evm_plugins._alignment.detail import grid
from evm_plugins._alignment.warp import Warp
from evm_plugins._vectors import unit_rows

TOLERANCE, OUTLIER, REACH = 1.2, 1.6, 3
"""In patches: a match's error in the first fit and in the smooth one, and the width over which that is smooth."""
CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


class Patches:
    """A picture's patch features, as rows of unit length; zero outside the field."""

    def __init__(self, rows: np.ndarray) -> None:
        self.rows, self.cells = unit_rows(rows.astype(np.float32)), round(len(rows) ** 0.5)
        self.inside = rows.any(axis=1)
        inside = self.inside.reshape(self.cells, self.cells).view(np.uint8)
        self.rim = (inside > cv2.erode(inside, CROSS, borderType=cv2.BORDER_CONSTANT, borderValue=0)).ravel()
        """Such patches show the edge of the field, and match whatever lies at that edge in any other picture."""


def patches_of(picture: Picture, kernel: Kernel) -> Patches:
    def compute() -> Patches:
        rows = picture.describe(kernel)
        if rows.ndim != 2 or not (len(rows) ** 0.5).is_integer():
            raise kernel.fault(
                "cannot serve as a locator's patches: it must give one row for each cell of a square grid."
            )
        return Patches(rows)

    return picture.cached(f"patches {kernel.key}", compute)


def most_telling_first(patches: Patches, views: Sequence[Patches]) -> list[int]:
    """Ranks views by the patches that match them unusually well. Lumen and plain wall match every view."""
    sampled = np.indices((patches.cells,) * 2).sum(axis=0).ravel() % 3 == 0
    columns = np.ascontiguousarray(patches.rows[sampled & patches.inside & ~patches.rim].T)
    likeness = np.stack([(view.rows @ columns).max(axis=0) for view in views])
    excess = np.maximum(likeness - np.median(likeness, axis=0), 0)
    return np.argsort(-(excess**2).sum(axis=1), kind="stable").tolist()


def mutually_best(cosines: np.ndarray, view: Patches, picture: Patches) -> tuple[np.ndarray, np.ndarray]:
    """The patches of the view, and of the picture, that are each other's best match. It changes `cosines`."""
    cosines[view.rim] *= ~picture.rim
    partners = cosines.argmax(axis=1)
    best = cosines[np.arange(len(partners)), partners]
    mutual = np.flatnonzero((best >= cosines.max(axis=0)[partners]) & (best > 0))
    return mutual, partners[mutual]


class PatchMatch:
    """The mutually best patches of a view and of a picture, and the map on which most of them agree."""

    def __init__(self, view: Patches, picture: Patches) -> None:
        cosines, centres = view.rows @ picture.rows.T, grid(view.cells)
        mutual, partners = mutually_best(cosines, view, picture)
        self._source, self._target, self._likeness = centres[mutual], centres[partners], cosines[mutual, partners]
        self._cell = float(centres[1, 0] - centres[0, 0])
        self._agree = np.zeros(len(mutual), bool)
        if len(mutual) > 2:
            # A turn, a zoom and a shift are fixed by two matches, so few trials find them among many wrong ones.
            fitted, inliers = cv2.estimateAffinePartial2D(
                self._source, self._target, ransacReprojThreshold=TOLERANCE * self._cell, maxIters=200, refineIters=0
            )
            self._agree = (inliers.ravel() > 0) & (fitted is not None)
        self.mutual, self.agreeing = len(mutual), int(self._agree.sum())

    @cached_property
    def affine(self) -> np.ndarray | None:
        """From the view to the picture, unless the matches that agree make no map that a scope could cause."""
        if self.agreeing < 3:
            return None
        design = np.column_stack([self._source, np.ones(len(self._source))])
        affine = np.linalg.lstsq(design[self._agree], self._target[self._agree])[0].T
        return affine if np.linalg.det(affine[:, :2]) >= 0.1 else None

    def warp(self) -> Warp | None:
        """The same, bent to follow the matches."""
        if self.affine is None:
            return None
        warp = Warp(self._source, self._target, self._likeness, REACH * self._cell, self.affine)
        return warp.robust(self._agree, tolerance=OUTLIER * self._cell)
