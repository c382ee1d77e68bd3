"""A grid of DINOv2-small's patch tokens, compared by the patches that are each other's best match."""

from functools import cache
from pathlib import Path

import numpy as np

from evm_platform.sdk import Descriptions, Kernel, Picture
from evm_plugins.kernels._dino import WEIGHTS, in_field, layers_of

UNIT = 250
"""The length of a stored patch. No coordinate of a unit vector in so many dimensions comes near a half."""
PROJECTION = Path(__file__).with_name("_dino_projection.npy")
"""Keeps what stays the same when a spot is turned, scaled or lit anew. scripts/dino_projection.py makes it."""


class DinoPatches(Kernel):
    vectors = False
    models = (WEIGHTS,)
    revision = 4

    def describe(self, picture: Picture) -> np.ndarray:
        """One row for each patch, with the most telling dimensions first; zero outside the field."""
        patches, inside = layers_of(picture).early @ _projection(), in_field(picture)
        # What all patches share is mostly the light and the colour balance.
        patches -= patches[inside].sum(axis=0) / max(inside.sum(), 1)
        patches *= (UNIT * inside / (np.linalg.norm(patches, axis=1) + 1e-6))[:, None]
        return patches.round().clip(-127, 127).astype(np.int8)

    def compare(self, first: Descriptions, second: Descriptions) -> np.ndarray:
        values = np.zeros((len(first), len(second)), np.float32)
        for row, one in enumerate(first):
            for column, other in enumerate(second):
                cosines = one.astype(np.float32) @ other.T.astype(np.float32) / UNIT**2
                forth, back = cosines.max(axis=1), cosines.max(axis=0)
                mutual = (
                    forth[forth >= back[cosines.argmax(axis=1)]].sum()
                    + back[back >= forth[cosines.argmax(axis=0)]].sum()
                )
                values[row, column] = mutual / (2 * len(one))
        return values


@cache
def _projection() -> np.ndarray:
    return np.load(PROJECTION).astype(np.float32)
