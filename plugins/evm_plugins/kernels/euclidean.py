"""Euclidean distance between small grey pictures."""

import numpy as np

from evm_platform.sdk import Descriptions, Field, Kernel, Picture, euclidean


class Euclidean(Kernel):
    larger_is_closer = False

    side: int = Field(default=64, ge=8, le=256, description="Pictures are scaled to a square of this side.")

    def describe(self, picture: Picture) -> np.ndarray:
        # Values near zero keep the rounding error of single-precision distances small.
        return picture.thumbnail(self.side).ravel() - np.float32(0.5)

    def compare(self, first: Descriptions, second: Descriptions) -> np.ndarray:
        return euclidean(first, second)
