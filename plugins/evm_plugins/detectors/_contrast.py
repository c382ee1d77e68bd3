"""The image in which detectors look for regions."""

import cv2
import numpy as np

from evm_platform.sdk import Picture

LIGHTING_SCALE = 0.03
"""Shading wider than this share of the picture comes from the lamp, which moves with the scope."""
DARK_LEVEL = 10
"""Added to the lighting, so that noise in the dark is not taken for contrast."""
FAINT = 0.05
"""Added to the local strength of contrast, so that a smooth patch is not raised to look like texture."""
MARGIN = 4
"""Pixels between a region's centre and the nearest highlight or border."""


def relative_contrast(picture: Picture) -> np.ndarray:
    """How much brighter each pixel is than its surroundings (float32, 0.1 for 10 %), and 0 off the tissue.

    Blood absorbs green, so that channel shows vessels best in white light and in narrow band.
    """
    tissue = picture.tissue.astype(np.float32)
    green = picture.rgb[..., 1] * tissue
    lighting = _wide_blur(green) / np.maximum(_wide_blur(tissue), 1e-3)
    return tissue * (green - lighting) / (lighting + DARK_LEVEL)


def even_contrast(picture: Picture) -> np.ndarray:
    """Relative contrast over its local strength, so that faint vessels get regions beside glistening mucus."""
    contrast = relative_contrast(picture)
    return contrast / (np.sqrt(np.maximum(_wide_blur(contrast**2), 0)) + np.float32(FAINT))


def open_tissue(picture: Picture) -> np.ndarray:
    """1 where a region may be centred (uint8)."""
    return cv2.erode(picture.tissue.view(np.uint8), np.ones((2 * MARGIN + 1,) * 2, np.uint8))


def _wide_blur(image: np.ndarray) -> np.ndarray:
    """Three box blurs: nearly a Gaussian, at a cost that does not grow with its width."""
    width = 2 * round(LIGHTING_SCALE * max(image.shape)) + 1
    for _ in range(3):
        image = cv2.blur(image, (width, width))
    return image
