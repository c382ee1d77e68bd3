"""Cosine of the mean of DINOv2-small's early patch tokens: what the tissue in a picture is like."""

import numpy as np

from evm_platform.sdk import Descriptions, Kernel, Picture
from evm_plugins._vectors import unit_rows
from evm_plugins.kernels._dino import WEIGHTS, layers_of


class DinoScene(Kernel):
    models = (WEIGHTS,)
    revision = 2

    def describe(self, picture: Picture) -> np.ndarray:
        return unit_rows(layers_of(picture).early.sum(axis=0))

    def compare(self, first: Descriptions, second: Descriptions) -> np.ndarray:
        return first @ second.T
