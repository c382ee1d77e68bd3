"""How a picture's energy is spread over spatial frequencies, which tells sharp frames from blurred ones."""

from functools import cache
from typing import Literal

import cv2
import numpy as np

from evm_platform.sdk import Descriptions, Field, Kernel, Picture

SIDE = 128
RINGS = SIDE // 2


class EnergyHistogram(Kernel):
    larger_is_closer = False

    bins: int = Field(default=30, ge=2, le=RINGS, description="Bands of frequency.")
    measure: Literal["cosine", "bhattacharyya"] = Field(default="cosine", description="How histograms are compared.")
    smoothing: float = Field(
        default=0, ge=0, le=20, description="Width of a Gaussian Parzen window, in bins; 0 for plain bins."
    )

    def describe(self, picture: Picture) -> np.ndarray:
        energy = _bands(self.bins, self.smoothing) @ _radial_spectrum(picture.thumbnail(SIDE)) + 1e-9
        if self.measure == "bhattacharyya":
            energy = np.sqrt(energy)
        return energy / np.linalg.norm(energy)

    def compare(self, first: Descriptions, second: Descriptions) -> np.ndarray:
        overlap = np.minimum(first @ second.T, 1)
        return 1 - overlap if self.measure == "cosine" else -np.log(overlap)


def _radial_spectrum(grey: np.ndarray) -> np.ndarray:
    """The mean of log(1 + magnitude) at each frequency from 1 to RINGS cycles a picture."""
    window, ring, ring_size = _layout()
    spectrum = cv2.dft((grey - grey.mean()) * window, flags=cv2.DFT_COMPLEX_OUTPUT)[: RINGS + 1]
    energy = np.log1p(np.abs(spectrum.view(np.complex64)))
    return (np.bincount(ring, energy.ravel()) / ring_size)[1 : RINGS + 1]


@cache
def _layout() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A round window that hides the field's edge, the ring of each cell of half a spectrum, and each ring's size."""
    steps = np.linspace(-1, 1, SIDE)
    window = np.cos(np.pi / 2 * np.minimum(np.hypot(steps[:, None], steps), 1) ** 2)
    cycles = np.fft.fftfreq(SIDE, 1 / SIDE)
    ring = np.hypot(cycles[: RINGS + 1, None], cycles).round().astype(np.intp).ravel()
    return window.astype(np.float32), ring, np.bincount(ring)


@cache
def _bands(bins: int, smoothing: float) -> np.ndarray:
    """Bins x rings: how much each ring counts in each bin."""
    offset = (np.arange(RINGS) + 0.5) * bins / RINGS - (np.arange(bins)[:, None] + 0.5)
    weights = (offset >= -0.5) & (offset < 0.5)
    if smoothing:
        weights = weights * 1e-9 + np.exp(-0.5 * (offset / smoothing) ** 2)
    return weights / weights.sum(axis=1, keepdims=True)
