"""Sharpens a rough warp on the tissue's fine pattern, and measures how well that pattern then agrees."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from evm_platform.sdk import Picture
from evm_plugins._alignment.detail import SIDE, detail, distinctive, grid
from evm_plugins._alignment.warp import IDENTITY, Warp

BLOCK = 32
STRIDE = 16
CENTRES = grid((SIDE - BLOCK) // STRIDE + 1, STRIDE)
WINDOW = np.outer(*[np.sqrt(np.hanning(BLOCK + 2)[1:-1])] * 2).astype(np.float32)
SEARCH_RADII = (9, 5)
LEAST_ENERGY = 8
LEAST_CORRELATION = 0.2
FEWEST_BLOCKS = 6
REACH = 24
EDGE_DISCOUNT = 0.6
"""A straight edge may be a fold, which helps to align, or a probe, which misleads."""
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


def refine(view: Picture, picture: Picture, rough: Warp) -> Alignment | None:
    """Align the detail images, block by block, starting from a warp that is right to a few pixels."""
    first = view.cached("alignment softened", lambda: detail(view) * (1 - EDGE_DISCOUNT * (1 - distinctive(view))))
    spectra, usable = _spectra(first)
    second, warp = detail(picture), rough
    for radius in SEARCH_RADII:
        mapping = warp.everywhere()
        others, others_usable = _spectra(cv2.remap(second, mapping, None, cv2.INTER_LINEAR))
        shifts, peaks = _peaks(others * spectra.conj(), radius)
        found = usable & others_usable & (peaks > LEAST_CORRELATION)
        if found.sum() < FEWEST_BLOCKS:
            return None
        centres, shifts, peaks = CENTRES[found], shifts[found], peaks[found]
        moved = Warp(centres, centres + shifts, 8 * peaks**2, REACH, IDENTITY)
        weights = moved.robust(_support(centres, shifts, peaks), tolerance=4).weights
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


def _spectra(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    from scipy.fft import rfft2

    blocks = sliding_window_view(image, (BLOCK, BLOCK))[::STRIDE, ::STRIDE].reshape(-1, BLOCK, BLOCK) * WINDOW
    energy = np.sqrt(np.einsum("nij,nij->n", blocks, blocks))
    return rfft2(blocks / (energy[:, None, None] + 1e-3)), energy > LEAST_ENERGY


def _peaks(products: np.ndarray, radius: int) -> tuple[np.ndarray, np.ndarray]:
    """Each block's best shift, to a fraction of a pixel, and its correlation there: 0 if that lies out of reach."""
    from scipy.fft import irfft2

    lags = np.arange(-radius, radius + 1)
    surfaces = irfft2(products)[:, lags][:, :, lags]
    best = np.unravel_index(surfaces.reshape(len(surfaces), -1).argmax(axis=1), surfaces.shape[1:])
    (row, column), block = np.clip(best, 1, 2 * radius - 1), np.arange(len(surfaces))
    peaks = surfaces[block, row, column]
    before = np.column_stack([surfaces[block, row, column - 1], surfaces[block, row - 1, column]])
    after = np.column_stack([surfaces[block, row, column + 1], surfaces[block, row + 1, column]])
    fraction = (after - before) / np.maximum(2 * (2 * peaks[:, None] - before - after), 1e-6)
    within = (row == best[0]) & (column == best[1])
    return np.column_stack([column, row]) - radius + fraction.clip(-0.5, 0.5), peaks * within


def _support(centres: np.ndarray, shifts: np.ndarray, peaks: np.ndarray) -> np.ndarray:
    """From 0 to 1: how many nearby blocks moved the same way."""
    agree = np.ones((len(centres),) * 2, bool)
    for values, limit in ((centres, 2 * STRIDE), (shifts, 2.5)):
        for axis in values.T:
            agree &= np.abs(axis[:, None] - axis) <= limit
    votes = agree @ peaks
    return (votes / votes.max()) ** 2
