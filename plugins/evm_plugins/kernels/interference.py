"""The interference of waves sent out by a picture's edges: a description of shape that ignores rotation."""

from functools import lru_cache

import cv2
import numpy as np

from evm_platform.sdk import Descriptions, Field, Kernel, Picture, resize

FAINTEST = 1e-11
"""Where waves have faded to this share of their peak, the FFT's rounding error is all that is left."""


class Interference(Kernel):
    larger_is_closer = False

    side: int = Field(default=128, ge=16, le=256, description="Cells across the medium.")
    frequencies: int = Field(default=10, ge=1, le=32, description="Waves have from one to this many periods across it.")
    levels: int = Field(default=20, ge=2, le=100, description="Bins of coherency for each frequency.")

    def describe(self, picture: Picture) -> np.ndarray:
        histograms = [
            np.histogram(values, self.levels, (0, 1), weights=values)[0]
            for values in coherency(self._sources(picture), self.frequencies)[:, _disc(self.side)]
        ]
        vector = np.concatenate(histograms) + 1e-9
        return vector / np.linalg.norm(vector)

    def compare(self, first: Descriptions, second: Descriptions) -> np.ndarray:
        return np.arccos(np.clip(first @ second.T, -1, 1))

    def _sources(self, picture: Picture) -> np.ndarray:
        """The gradient's magnitude, without the edge of the field."""
        size = (self.side, self.side)
        grey = resize(picture.grey, size)
        inside = cv2.erode(resize(picture.mask * np.uint8(255), size), np.ones((3, 3), np.uint8)) == 255
        return np.hypot(cv2.Scharr(grey, cv2.CV_64F, 1, 0), cv2.Scharr(grey, cv2.CV_64F, 0, 1)) * inside


def coherency(sources: np.ndarray, frequencies: int) -> np.ndarray:
    """For each frequency and cell, the amplitude of the waves' sum over the sum of their amplitudes."""
    from scipy import fft

    side = len(sources)
    waves, envelopes = _wave_spectra(side, frequencies)
    spectrum = fft.fft2(sources, (2 * side, 2 * side))
    amplitude = np.abs(fft.ifft2(spectrum * waves)[:, :side, :side])
    ceiling = fft.irfft2(spectrum[:, : side + 1] * envelopes)[:, :side, :side]
    reached = ceiling > FAINTEST * ceiling.max()
    return np.minimum(np.divide(amplitude, ceiling, out=np.zeros_like(ceiling), where=reached), 1)


@lru_cache(maxsize=2)
def _wave_spectra(side: int, frequencies: int) -> tuple[np.ndarray, np.ndarray]:
    """Of one source's waves and of their envelopes, on a grid wide enough that none wraps round."""
    steps = np.fft.fftfreq(2 * side, 1 / (2 * side))
    phase = 2 * np.pi * np.arange(1, frequencies + 1)[:, None, None] / side * np.hypot(steps[:, None], steps)
    return np.fft.fft2(np.exp((1j - 1) * phase)), np.fft.rfft2(np.exp(-phase))


def _disc(side: int) -> np.ndarray:
    """The part of the medium that stays on it however the picture turns."""
    steps = np.arange(side) - (side - 1) / 2
    return np.hypot(steps[:, None], steps) <= side / 2
