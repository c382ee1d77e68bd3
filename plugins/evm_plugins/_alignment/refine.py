"""Sharpens a rough warp on the tissue's fine pattern, and measures how well that pattern then agrees."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from evm_platform.sdk import Picture
from evm_plugins._alignment.blocks import CENTRES, STRIDE, best_shifts, spectra
from evm_plugins._alignment.detail import SIDE, detail, distinctive
from evm_plugins._alignment.warp import CLOSE_REACH, IDENTITY, Warp

SEARCH_RADII = (9, 9, 5)
LEAST_CORRELATION = 0.2
FEWEST_VOTES = 4.2
"""Nine in ten alignments of unrelated tissue fall short of this, which spares them the rest of the work."""
REACH = 24
EDGE_DISCOUNT = 0.6
"""A straight edge may be a fold, which helps to align, or a probe, which misleads."""
SETTLE_WIDTH = 29
SETTLE_RADIUS = 8
SETTLE_CORRELATION = 0.5
UNCOVERED = 0.85
"""The distinctive share of the tissue at a point, below which a probe may lie on it."""
FAINT_EVIDENCE = 1.5
GRAIN = 5
"""Neighbouring pixels of the detail image are alike over about this width, so they are not separate evidence."""


@dataclass(frozen=True)
class Alignment:
    warp: Warp
    first: np.ndarray
    second: np.ndarray
    """Warped onto the first."""

    def evidence(self, weights: np.ndarray) -> float:
        """The patterns' weighted correlation, in standard errors of a chance correlation."""
        weights = weights * ((self.first != 0) & (self.second != 0))
        first, second = weights * self.first, weights * self.second
        energy = np.vdot(first, self.first) * np.vdot(second, self.second)
        pixels = weights.sum() ** 2 / (np.vdot(weights, weights) + 1e-6)
        return float(np.vdot(first, self.second) * np.sqrt(pixels / (energy + 1e-6)) / GRAIN)

    def evidence_around(self, point: np.ndarray, width: float) -> float:
        across, down = np.exp(-0.5 * ((np.arange(SIDE) - point[:, None]) / width) ** 2).astype(np.float32)
        return self.evidence(np.outer(down, across))

    def settle(self, point: np.ndarray, distinctive: np.ndarray) -> np.ndarray | None:
        """Where a point lies in the second image, or None if the pattern right at it speaks against that.

        Parallax can shift the tissue at a point against its surroundings, which no smooth warp follows.
        """

        def around(image: np.ndarray, margin: int = 0) -> np.ndarray:
            return cv2.getRectSubPix(image, (SETTLE_WIDTH + 2 * margin,) * 2, point.tolist())

        fits = cv2.matchTemplate(around(self.second, SETTLE_RADIUS), around(self.first), cv2.TM_CCORR_NORMED)
        _, peak, _, at = cv2.minMaxLoc(fits)
        shift = np.subtract(at, SETTLE_RADIUS)
        if around(distinctive).mean() < UNCOVERED or np.abs(shift).max() <= 1:
            return self.warp.carry(point)
        if peak >= SETTLE_CORRELATION:
            return self.warp((point + shift)[None])[0]
        return self.warp.carry(point) if self.evidence_around(point, CLOSE_REACH) >= FAINT_EVIDENCE else None


def refine(view: Picture, picture: Picture, rough: Warp) -> Alignment | None:
    """Align the detail images, block by block, starting from a warp that is right to a few pixels."""
    first = view.cached("alignment softened", lambda: detail(view) * (1 - EDGE_DISCOUNT * (1 - distinctive(view))))
    second, blocks, warp = detail(picture), spectra(first), rough
    for radius in SEARCH_RADII:
        mapping = warp.everywhere()
        shifts, peaks = best_shifts(blocks, spectra(cv2.remap(second, mapping, None, cv2.INTER_LINEAR)), radius)
        found = peaks > LEAST_CORRELATION
        centres, shifts, peaks = CENTRES[found], shifts[found], peaks[found]
        votes = _votes(centres, shifts, peaks)
        if votes.max(initial=0) < FEWEST_VOTES:
            return None
        moved = Warp(centres, centres + shifts, 8 * peaks**2, REACH, IDENTITY)
        weights = moved.robust((votes / votes.max()) ** 2, tolerance=4).weights
        targets = cv2.remap(mapping, moved.target[None].astype(np.float32), None, cv2.INTER_LINEAR)[0]
        # The rough matches keep a little weight, for the parts that have no pattern.
        warp = replace(
            rough,
            source=np.concatenate([centres, rough.source]),
            target=np.concatenate([targets, rough.target]),
            weights=np.concatenate([weights, 0.05 * rough.weights]),
            reach=REACH,
        )
    return Alignment(warp, first, cv2.remap(second, warp.everywhere(), None, cv2.INTER_LINEAR))


def _votes(centres: np.ndarray, shifts: np.ndarray, peaks: np.ndarray) -> np.ndarray:
    """For each block, the summed correlations of the nearby blocks that moved the same way."""
    agree = np.ones((len(centres),) * 2, bool)
    for values, limit in ((centres, 2 * STRIDE), (shifts, 2.5)):
        for axis in values.T:
            agree &= np.abs(axis[:, None] - axis) <= limit
    return agree @ peaks
