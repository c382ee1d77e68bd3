"""Cosine of the mean of DINOv2-small's early patch tokens: what the tissue in a picture is like."""

import numpy as np

from evm_platform.sdk import Descriptions, Kernel, Picture
from evm_plugins.kernels._dino import WEIGHTS, in_field, layers_of


class DinoScene(Kernel):
    models = (WEIGHTS,)
    revision = 2

    def describe(self, picture: Picture) -> np.ndarray:
        total = in_field(picture).astype(np.float32) @ layers_of(picture).early
        return total / (np.linalg.norm(total) + np.float32(1e-9))

    def compare(self, first: Descriptions, second: Descriptions) -> np.ndarray:
        return first @ second.T
