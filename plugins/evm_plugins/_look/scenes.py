"""What the tissue round a site is like overall, whatever the viewpoint."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evm_platform.sdk import Kernel, Picture
from evm_plugins._vectors import unit_rows
from evm_plugins.kernels._dino import in_field, layers_of

AXES = 48


@dataclass(frozen=True)
class Scenes:
    axes: np.ndarray
    """Along these the tokens vary within the site's own pictures, and so a scene's mean does with the viewpoint."""
    damping: np.ndarray
    """The share of each axis that is taken out."""
    known: np.ndarray
    """Of the pictures that show the site, evened out."""

    @classmethod
    def of(cls, scenes: np.ndarray, varying: Sequence[Picture]) -> "Scenes":
        """These scenes, evened out by how the tokens vary within some pictures."""
        return cls(*_variation(varying), scenes).knowing(scenes)

    def knowing(self, scenes: np.ndarray) -> "Scenes":
        return replace(self, known=self._evened(scenes))

    def cosines(self, scenes: np.ndarray) -> np.ndarray:
        return self._evened(scenes) @ self.known.T

    def closeness(self, scenes: np.ndarray) -> np.ndarray:
        """Of each scene to the nearest of the site's."""
        return closeness(self.cosines(scenes).max(axis=-1))

    def _evened(self, scenes: np.ndarray) -> np.ndarray:
        return unit_rows(scenes - (scenes @ self.axes * self.damping) @ self.axes.T)


def scenes_of(pictures: Sequence[Picture], scene: Kernel) -> np.ndarray:
    return np.stack([picture.describe(scene) for picture in pictures])


def closeness(cosines: np.ndarray) -> np.ndarray:
    """Cosines of means all lie near 1, and this spreads them out."""
    return -np.log(np.maximum(1 - cosines, 0) + 1e-3)


def _variation(pictures: Sequence[Picture]) -> tuple[np.ndarray, np.ndarray]:
    """The tokens' principal axes, by a few rounds of subspace iteration, and the damping that whitens them."""
    tokens = np.concatenate([layers_of(picture).early[in_field(picture)] for picture in pictures])
    tokens = (tokens - tokens.mean(axis=0)) / np.float32(np.sqrt(len(tokens)))
    basis = np.random.default_rng(0).standard_normal((tokens.shape[1], AXES), np.float32)
    for _ in range(3):
        basis = np.linalg.qr(tokens.T @ (tokens @ basis))[0]
    within = tokens @ basis
    variances, turn = np.linalg.eigh(within.T @ within)
    mean_variance = np.vdot(tokens, tokens) / tokens.shape[1] + np.float32(1e-9)
    return basis @ turn, 1 - 1 / np.sqrt(1 + np.maximum(variances, 0) / mean_variance)
