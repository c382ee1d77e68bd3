"""Makes the fixed projection of the `dino-patches` kernel, from random textures alone.

Baselines store projected patches, so a different projection needs a new kernel name.
"""

import cv2
import numpy as np

from evm_plugins.kernels._dino import tokens
from evm_plugins.kernels.dino_patches import LAYERS, PROJECTION

PICTURES = 256
POSITION_AXES = 8
DIMENSIONS = 128


def random_texture(random: np.random.Generator) -> np.ndarray:
    image = np.zeros((448, 448, 3))
    for cells in (3, 6, 12, 24, 48, 96):
        octave = random.normal(size=(cells, cells, 1)) + 0.3 * random.normal(size=(cells, cells, 3))
        image += cv2.resize(octave, (448, 448), interpolation=cv2.INTER_CUBIC) * cells ** -random.uniform(0.4, 1.1)
    return (random.uniform(60, 170, 3) + image / image.std() * random.uniform(15, 50)).clip(0, 255).astype(np.uint8)


def main() -> None:
    random = np.random.default_rng(0)
    patches = np.stack([tokens(random_texture(random), LAYERS, quantised=True)[1:] for _ in range(PICTURES)])
    patches -= patches.mean(axis=(0, 1))
    # Averaged over random pictures, a token holds nothing but its position.
    position = np.linalg.svd(patches.mean(axis=0), full_matrices=False)[2][:POSITION_AXES]
    without_position = np.eye(patches.shape[2]) - position.T @ position
    variances, axes = np.linalg.eigh(np.cov(patches.reshape(-1, patches.shape[2]) @ without_position, rowvar=False))
    evened = without_position @ axes / (variances + 0.3 * variances.mean()) ** 0.25
    np.save(PROJECTION, evened[:, ::-1][:, :DIMENSIONS].astype(np.float16))


if __name__ == "__main__":
    main()
