"""How well one unrolled wall fits another at every shift along the lumen and round it."""

import numpy as np

from evm_plugins._route.wall import COLUMNS, ROWS

FREQUENCIES = 25
"""Round the lumen. Finer pattern than this does not line up without a warp."""
SLIGHT_OVERLAP = 200
"""Cells that are added to every overlap, so that a few cells which agree by chance score little."""


class Sheet:
    """A pattern of any length, ready to have walls slid along it."""

    def __init__(self, pattern: np.ndarray) -> None:
        self.rows = len(pattern)
        self._length = 32 * -(-(self.rows + ROWS) // 32)
        self._seen = (pattern != 0).sum(axis=1, dtype=np.float32)
        self._around = np.fft.rfft(pattern)[:, :FREQUENCIES]
        self._spectra: dict[int, np.ndarray] = {}

    def scores(self, wall: "Sheet", lags: np.ndarray) -> np.ndarray:
        """Lags x COLUMNS: with the wall's first row on each of those rows, and its first column on each column."""
        product = self._spectrum(self._length) * wall._spectrum(self._length).conj()
        sums = np.fft.irfft(np.fft.ifft(product, axis=0)[lags], COLUMNS)
        overlap = np.correlate(self._seen, wall._seen, "full")[lags + wall.rows - 1] / COLUMNS
        return sums / np.sqrt(overlap + SLIGHT_OVERLAP)[:, None]

    def _spectrum(self, length: int) -> np.ndarray:
        if length not in self._spectra:
            self._spectra[length] = np.fft.fft(self._around, length, axis=0)
        return self._spectra[length]
