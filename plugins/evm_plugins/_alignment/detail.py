"""The fine pattern of the tissue, free of lighting and colour, on which pictures are aligned."""

import cv2
import numpy as np

from evm_platform.sdk import Picture, Point, resize

SIDE = 224
HIGHLIGHT_LEVEL = 200
DARK_LEVEL = 10
"""Added to the lighting, so that noise in the dark is not taken for contrast."""
FAINTEST = 0.004
"""Contrast below this is noise, and is not amplified."""


def detail(picture: Picture) -> np.ndarray:
    """SIDE x SIDE, with about unit strength wherever there is a pattern, and exactly 0 off the tissue."""

    def compute() -> np.ndarray:
        contrast = cv2.GaussianBlur(relative_brightness(picture, 9), (0, 0), 0.8)
        strength = cv2.sqrt(np.abs(_blur(contrast * contrast, 11)))
        return (contrast / (strength + FAINTEST)).clip(-2, 2) * _green_and_tissue(picture)[1]

    return picture.cached("alignment detail", compute)


def relative_brightness(picture: Picture, width: int) -> np.ndarray:
    """How much brighter each pixel is than its surroundings of that width; 0 off the tissue."""
    green, tissue = _green_and_tissue(picture)
    lighting = _blur(green, width) / (_blur(tissue, width) + 1e-4)
    return tissue * (green - lighting) / (lighting + DARK_LEVEL)


def to_detail(picture: Picture, point: Point) -> np.ndarray:
    return (np.array(point) + 0.5) * SIDE / picture.mask.shape[::-1] - 0.5


def from_detail(picture: Picture, point: np.ndarray) -> Point:
    x, y = (point + 0.5) * picture.mask.shape[::-1] / SIDE - 0.5
    return float(x), float(y)


def grid(cells: int, spacing: float | None = None) -> np.ndarray:
    """The x and y of cells x cells points, row by row, centred in the detail image."""
    steps = (np.arange(cells, dtype=np.float32) - (cells - 1) / 2) * (spacing or SIDE / cells) + (SIDE - 1) / 2
    return np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)


def _green_and_tissue(picture: Picture) -> tuple[np.ndarray, np.ndarray]:
    """Blood absorbs green, so that channel shows the same vessels in white light and in narrow band."""

    def compute() -> tuple[np.ndarray, np.ndarray]:
        small = resize(picture.rgb, (SIDE, SIDE))
        field = cv2.resize(picture.mask.view(np.uint8), (SIDE, SIDE), interpolation=cv2.INTER_NEAREST)
        highlights = cv2.inRange(small, (HIGHLIGHT_LEVEL,) * 3, (255,) * 3)
        tissue = cv2.erode(field & ~highlights, np.ones((3, 3), np.uint8)).astype(np.float32)
        return small[..., 1] * tissue, tissue

    return picture.cached("alignment green", compute)


def _blur(image: np.ndarray, width: int) -> np.ndarray:
    return cv2.blur(cv2.blur(image, (width, width)), (width, width))
