"""A similarity measure: the overlap of small grey pictures, each scaled to the same brightness."""

import numpy as np

from evm_platform.sdk import Descriptions, Field, Kernel, Picture


class MyKernel(Kernel):
    larger_is_closer = True  # False for a distance.

    side: int = Field(default=32, ge=4, le=128, description="Pictures are scaled to a square of this side.")

    def describe(self, picture: Picture) -> np.ndarray:
        """Runs once for each frame. A picture has rgb, grey, mask and tissue too."""
        grey = picture.thumbnail(self.side).ravel() + 1e-3  # A black frame must give finite values too.
        return np.sqrt(grey / grey.sum())

    def compare(self, first: Descriptions, second: Descriptions) -> np.ndarray:
        """Each has one description a row. Returns len(first) x len(second) values."""
        return first @ second.T
