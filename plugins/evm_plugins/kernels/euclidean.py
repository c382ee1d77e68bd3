"""Euclidean distance between small grey pictures."""

import numpy as np

from evm_platform.sdk import Descriptions, Picture, euclidean
from evm_plugins._pixels import PixelKernel


class Euclidean(PixelKernel):
    larger_is_closer = False

    def describe(self, picture: Picture) -> np.ndarray:
        # Values near zero keep the rounding error of single-precision distances small.
        return picture.thumbnail(self.side).ravel() - np.float32(0.5)

    def compare(self, first: Descriptions, second: Descriptions) -> np.ndarray:
        return euclidean(first, second)
