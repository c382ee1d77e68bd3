"""A picture without its colour and most of its shading, which is what white light and narrow band have in common."""

import cv2
import numpy as np

from evm_platform.sdk import Picture, resize

SIDE = 336
DARK_LEVEL = 8
SHADING_WIDTH, FILLING_WIDTH = SIDE / 10, 4
EVENING = 0.8
"""The share of the shading that is taken out. The rest still tells the lumen from the wall."""
HIGHLIGHT_WEIGHT = 0.03
"""The tissue round a small highlight fills it. A broad one, as after acetic acid, has none near, and stays bright."""
MID_GREY, SPREAD = 128, 45


def even_grey(picture: Picture) -> tuple[np.ndarray, np.ndarray]:
    """SIDE x SIDE, uint8: the green channel's logarithm with its highlights filled in, and the field as 0 or 255."""

    def compute() -> tuple[np.ndarray, np.ndarray]:
        field, clear = (_as_image(mask) for mask in (picture.mask, picture.tissue))
        tissue = _inside(clear)
        if not tissue.any():
            return np.full((SIDE, SIDE), MID_GREY, np.uint8), field
        grey = np.log(resize(picture.rgb[..., 1].copy(), (SIDE, SIDE)) + np.float32(DARK_LEVEL))
        weights = tissue + np.float32(HIGHLIGHT_WEIGHT) * _inside(field)
        grey -= grey[tissue].mean()
        grey -= EVENING * _blurred(grey, weights, SHADING_WIDTH)
        grey -= grey[tissue].mean()
        grey = np.where(tissue, grey, _blurred(grey, weights, FILLING_WIDTH))
        gain = SPREAD / (grey[tissue].std() + 1e-3)
        return (MID_GREY + gain * grey).clip(0, 255).astype(np.uint8), field

    return picture.cached("shape grey", compute)


def _as_image(mask: np.ndarray) -> np.ndarray:
    return resize(mask.view(np.uint8) * np.uint8(255), (SIDE, SIDE))


def _inside(mask: np.ndarray) -> np.ndarray:
    return cv2.erode(mask, np.ones((3, 3), np.uint8)) == 255


def _blurred(image: np.ndarray, weights: np.ndarray, width: float) -> np.ndarray:
    """The weighted Gaussian mean round each pixel."""
    shrink = max(1, int(width / 3))

    def blur(plane: np.ndarray) -> np.ndarray:
        small = resize(plane, (SIDE // shrink,) * 2)
        return cv2.resize(cv2.GaussianBlur(small, (0, 0), width / shrink), (SIDE, SIDE))

    return blur(image * weights) / (blur(weights) + 1e-4)
