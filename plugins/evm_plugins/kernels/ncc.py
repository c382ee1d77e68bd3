"""Normalised cross-correlation of small grey pictures, which ignores brightness and contrast."""

import numpy as np

from evm_platform.sdk import Descriptions, Picture
from evm_plugins._pixels import PixelKernel

FLAT = 1e-5
"""Below this contrast there is only rounding error, which must not be scaled up."""


class Ncc(PixelKernel):
    def describe(self, picture: Picture) -> np.ndarray:
        grey = picture.thumbnail(self.side).ravel()
        centred = grey - grey.mean()
        length = np.linalg.norm(centred)
        return centred / length if length > FLAT * self.side else np.zeros_like(centred)

    def compare(self, first: Descriptions, second: Descriptions) -> np.ndarray:
        return first @ second.T
