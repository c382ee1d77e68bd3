"""How far each small block of one detail image has shifted in another, by correlation."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from evm_plugins._alignment.detail import SIDE, grid

BLOCK = 32
STRIDE = 16
CENTRES = grid((SIDE - BLOCK) // STRIDE + 1, STRIDE)
LEAST_ENERGY = 8
HIGHEST_FREQUENCY = 10
"""Cycles a block. With so few frequencies and lags, matrix products beat the FFT."""

_DOWN = np.arange(-HIGHEST_FREQUENCY, HIGHEST_FREQUENCY + 1)
_ACROSS = np.arange(HIGHEST_FREQUENCY + 1)
_MIRRORED = np.where(_ACROSS > 0, 2, 1).astype(np.float32)
"""A real image's spectrum is symmetric, so half of it is kept and counted twice."""
_WINDOW = np.sqrt(np.hanning(BLOCK + 2)[1:-1]).astype(np.float32)


def _waves(positions: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    return np.exp(2j * np.pi * np.outer(positions, frequencies) / BLOCK).astype(np.complex64)


_TO_ACROSS = (_WINDOW[:, None] * _waves(np.arange(BLOCK), -_ACROSS)).view(np.float32)
_TO_DOWN = _WINDOW[:, None] * _waves(np.arange(BLOCK), -_DOWN)


def spectra(image: np.ndarray) -> np.ndarray:
    """Blocks x across x down, each of unit energy, or zero where a block holds too little pattern."""
    strips = sliding_window_view(image, BLOCK, axis=1)[:, ::STRIDE].reshape(-1, BLOCK)
    across = (strips @ _TO_ACROSS).view(np.complex64).reshape(SIDE, -1)
    both = (sliding_window_view(across, BLOCK, axis=0)[::STRIDE] @ _TO_DOWN).reshape(
        len(CENTRES), len(_ACROSS), len(_DOWN)
    )
    parts = both.view(np.float32)
    energy = np.sqrt(np.einsum("nij,nij->ni", parts, parts) @ _MIRRORED)
    return both * ((energy > LEAST_ENERGY * BLOCK) / (energy + 1e-3))[:, None, None]


def best_shifts(first: np.ndarray, second: np.ndarray, radius: int) -> tuple[np.ndarray, np.ndarray]:
    """From two sets of spectra: each block's shift, to a fraction of a pixel, and its correlation there.

    The correlation is 0 where the best shift lies at the edge of the search.
    """
    lags, count = np.arange(-radius, radius + 1), len(first)
    down = (second * first.conj()).reshape(-1, len(_DOWN)) @ _waves(_DOWN, lags)
    rows = np.ascontiguousarray(down.reshape(count, len(_ACROSS), -1).transpose(0, 2, 1)).view(np.float32)
    real_part = (_waves(lags, -_ACROSS) * _MIRRORED).view(np.float32).T
    surfaces = (rows.reshape(-1, len(real_part)) @ real_part).reshape(count, len(lags), len(lags))

    best = np.unravel_index(surfaces.reshape(count, -1).argmax(axis=1), surfaces.shape[1:])
    (row, column), block = np.clip(best, 1, 2 * radius - 1), np.arange(count)
    peaks = surfaces[block, row, column]
    before = np.column_stack([surfaces[block, row, column - 1], surfaces[block, row - 1, column]])
    after = np.column_stack([surfaces[block, row, column + 1], surfaces[block, row + 1, column]])
    fraction = (after - before) / np.maximum(2 * (2 * peaks[:, None] - before - after), 1e-6)
    within = (row == best[0]) & (column == best[1])
    return np.column_stack([column, row]) - radius + fraction.clip(-0.5, 0.5), peaks * within
