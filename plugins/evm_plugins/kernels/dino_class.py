"""Cosine of DINOv2-small's class tokens: one learned vector for the whole picture."""

import numpy as np

from evm_platform.sdk import Descriptions, Field, Kernel, Picture
from evm_plugins.kernels._dino import WEIGHTS, tokens


class DinoClass(Kernel):
    models = (WEIGHTS,)
    quantised: bool = Field(
        default=False, description="Use 8-bit arithmetic: about twice as fast, slightly less exact."
    )

    def describe(self, picture: Picture) -> np.ndarray:
        token = tokens(picture.rgb, 12, self.quantised)[0]
        return token / np.linalg.norm(token)

    def compare(self, first: Descriptions, second: Descriptions) -> np.ndarray:
        return first @ second.T
