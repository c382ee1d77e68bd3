"""Cosine of the mean of DINOv2-small's early patch tokens: what the tissue in a picture is like."""

import numpy as np

from evm_platform.sdk import Descriptions, Kernel, Picture
from evm_plugins.kernels._dino import WEIGHTS, early_tokens, in_field


class DinoScene(Kernel):
    models = (WEIGHTS,)

    def describe(self, picture: Picture) -> np.ndarray:
        total = in_field(picture).astype(np.float32) @ early_tokens(picture)
        return total / (np.linalg.norm(total) + np.float32(1e-9))

    def compare(self, first: Descriptions, second: Descriptions) -> np.ndarray:
        return first @ second.T
