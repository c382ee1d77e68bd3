"""Sharpens a rough warp on the tissue's fine pattern, and measures how well that pattern then agrees."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from evm_platform.sdk import Picture
from evm_plugins._alignment.blocks import CENTRES, STRIDE, best_shifts, spectra
from evm_plugins._alignment.detail import SIDE, detail, distinctive, seen_through
from evm_plugins._alignment.warp import IDENTITY, Warp

WIDE_SEARCH, NARROW_SEARCH = 9, 5
RESCALE_FROM = 1.25
LEAST_CORRELATION = 0.2
FEWEST_VOTES = 4.2
"""The summed correlation of nearby blocks that shift alike, below which there is no pattern to follow."""
REACH = 24
"""The width within which blocks shape the map."""
NEARLY_THERE = 3
"""If nine blocks in ten shifted less, a second wide search is left out."""
EDGE_DISCOUNT = 0.6
"""How much less a straight edge counts: it may be a fold, or a probe."""
SETTLE_WIDTH, SETTLE_RADIUS, SETTLE_CORRELATION = 29, 8, 0.5
UNCOVERED = 0.85
"""The distinctive share of the tissue at a point, below which a probe may lie on it."""
GRAIN = 5
"""Neighbouring pixels of the detail image are alike over about this width, so they are not separate evidence."""


@dataclass(frozen=True)
class Alignment:
    warp: Warp
    first: np.ndarray
    second: np.ndarray
    """Warped onto the first."""
    distinctive: np.ndarray
    """Of the first."""

    @cached_property
    def place_evidence(self) -> float:
        return self.evidence(self.distinctive)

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

    def settle(self, point: np.ndarray) -> np.ndarray:
        """Where a point lies in the second image.

        Parallax can shift the tissue at a point against its surroundings, which no smooth warp follows.
        """

        def around(image: np.ndarray, margin: int = 0) -> np.ndarray:
            return cv2.getRectSubPix(image, (SETTLE_WIDTH + 2 * margin,) * 2, point.tolist())

        fits = cv2.matchTemplate(around(self.second, SETTLE_RADIUS), around(self.first), cv2.TM_CCORR_NORMED)
        _, peak, _, at = cv2.minMaxLoc(fits)
        shift = np.subtract(at, SETTLE_RADIUS)
        if around(self.distinctive).mean() >= UNCOVERED and np.abs(shift).max() > 1 and peak >= SETTLE_CORRELATION:
            return self.warp((point + shift)[None])[0]
        return self.warp.carry(point)


def refine(view: Picture, picture: Picture, rough: Warp) -> Alignment | None:
    """Align the detail images, starting from a warp that is right to a few pixels."""
    zoom = np.sqrt(np.linalg.det(rough.overall[:, :2]))
    if max(zoom, 1 / zoom) < RESCALE_FROM:
        return _by_blocks(view, picture, rough)
    # Near and far, the same band of detail holds different vessels.
    unzoomed = rough.then(cv2.invertAffineTransform(rough.overall))
    alignment = _by_blocks(view, seen_through(picture, rough.overall), unzoomed)
    return alignment and replace(alignment, warp=alignment.warp.then(rough.overall))


def _by_blocks(view: Picture, picture: Picture, rough: Warp) -> Alignment | None:
    def softened() -> tuple[np.ndarray, np.ndarray]:
        image = detail(view) * (1 - EDGE_DISCOUNT * (1 - distinctive(view)))
        return image, spectra(image)

    first, blocks = view.cached("alignment softened", softened)
    second, warp = detail(picture), rough
    nearly_there = False
    for radius in (WIDE_SEARCH, WIDE_SEARCH, NARROW_SEARCH):
        if nearly_there and radius == WIDE_SEARCH:
            continue
        mapping = warp.everywhere()
        shifts, peaks = best_shifts(blocks, spectra(cv2.remap(second, mapping, None, cv2.INTER_LINEAR)), radius)
        found = peaks > LEAST_CORRELATION
        centres, shifts, peaks = CENTRES[found], shifts[found], peaks[found]
        votes = _votes(centres, shifts, peaks)
        if votes.max(initial=0) < FEWEST_VOTES:
            return None
        moved = Warp(centres, centres + shifts, 8 * peaks**2, REACH, IDENTITY)
        weights = moved.robust((votes / votes.max()) ** 2, tolerance=4).weights
        far = np.abs(shifts).max(axis=1) > NEARLY_THERE
        nearly_there = weights[far].sum() < 0.1 * weights.sum()
        targets = cv2.remap(mapping, moved.target[None].astype(np.float32), None, cv2.INTER_LINEAR)[0]
        # The rough matches keep a little weight, for the parts that have no pattern.
        warp = replace(
            rough,
            source=np.concatenate([centres, rough.source]),
            target=np.concatenate([targets, rough.target]),
            weights=np.concatenate([weights, 0.05 * rough.weights]),
            reach=REACH,
        )
    return Alignment(warp, first, cv2.remap(second, warp.everywhere(), None, cv2.INTER_LINEAR), distinctive(view))


def _votes(centres: np.ndarray, shifts: np.ndarray, peaks: np.ndarray) -> np.ndarray:
    """For each block, the summed correlations of the nearby blocks that moved the same way."""
    agree = np.ones((len(centres),) * 2, bool)
    for values, limit in ((centres, 2 * STRIDE), (shifts, 2.5)):
        for axis in values.T:
            agree &= np.abs(axis[:, None] - axis) <= limit
    return agree @ peaks
