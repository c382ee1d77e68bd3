"""The fine pattern of the tissue, free of lighting and colour, on which pictures are aligned."""

from functools import cache, reduce

import cv2
import numpy as np

from evm_platform.sdk import Picture, Point, resize

SIDE = 224
STRAIGHT = 0.75
"""The coherence of edge directions from which a structure counts as straight."""
HIGHLIGHT_LEVEL = 200
DARK_LEVEL = 10
"""Added to the lighting, so that noise in the dark is not taken for contrast."""
FAINTEST = 0.004
"""Contrast below this is noise, and is not amplified."""


def detail(picture: Picture) -> np.ndarray:
    """SIDE x SIDE, with about unit strength wherever there is a pattern, and exactly 0 off the tissue."""

    def compute() -> np.ndarray:
        contrast = _fine_contrast(picture)
        strength = cv2.sqrt(np.abs(_blur(contrast * contrast, 11)))
        pattern = (contrast / (strength + FAINTEST)).clip(-2, 2)
        return pattern * green_and_tissue(picture)[1]

    return picture.cached("alignment detail", compute)


def distinctive(picture: Picture) -> np.ndarray:
    """SIDE x SIDE, falling from 1 to 0 where all edges run one way: a probe or a fold looks the same in any place."""

    def compute() -> np.ndarray:
        half = resize(_fine_contrast(picture), (SIDE // 2, SIDE // 2))
        across, down = cv2.Scharr(half, -1, 1, 0), cv2.Scharr(half, -1, 0, 1)
        xx, yy, xy = (_blur(product, 9) for product in (across * across, down * down, across * down))
        coherence = cv2.magnitude(xx - yy, 2 * xy) / (xx + yy + 1e-9)
        return resize(((STRAIGHT - coherence) / 0.2).clip(0, 1), (SIDE, SIDE))

    return picture.cached("alignment distinctive", compute)


def relative_brightness(green: np.ndarray, tissue: np.ndarray, width: int) -> np.ndarray:
    """How much brighter each pixel is than its surroundings of that width; 0 off the tissue."""
    around = _blur(green, width) / (_blur(tissue, width) + 1e-4)
    return (green - tissue * around) / (around + DARK_LEVEL)


def lighting(picture: Picture) -> np.ndarray:
    """A quarter of SIDE each way: the light as a share of the field's median. It falls with distance."""

    def compute() -> np.ndarray:
        size = (SIDE // 4, SIDE // 4)
        light = cv2.blur(reduce(cv2.max, cv2.split(resize(picture.resized(SIDE), size))).astype(np.float32), (3, 3))
        field = resize(picture.mask.view(np.uint8) * np.uint8(255), size)
        light = light / (cv2.blur(field, (3, 3)) / np.float32(255) + 1e-3)
        inside = np.sort(light[::2, ::2][field[::2, ::2] > 0])
        return light / (inside[len(inside) // 2] + 1 if len(inside) else 1)

    return picture.cached("alignment lighting", compute)


def lighting_at(picture: Picture, point: np.ndarray) -> float:
    column, row = (min(max(int(each // 4), 0), SIDE // 4 - 1) for each in point)
    return float(lighting(picture)[row, column])


def seen_through(picture: Picture, affine: np.ndarray) -> Picture:
    """The picture as another one shows it, given the affine map from that one's detail image to this one's."""
    scale = np.array(picture.mask.shape[::-1])[:, None] / SIDE
    to_pixels = scale * affine
    to_pixels[:, 2] += scale[:, 0] / 2 - 0.5
    shrink = np.sqrt(np.linalg.det(to_pixels[:, :2]))
    smooth = cv2.blur(picture.rgb, (round(shrink) // 2 * 2 + 1,) * 2)
    rgb, mask = (
        cv2.warpAffine(image, to_pixels, (SIDE, SIDE), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        for image in (smooth, picture.mask.view(np.uint8) * np.uint8(255))
    )
    return Picture.from_array(rgb, cv2.erode(mask, np.ones((3, 3), np.uint8)) == 255)


def to_detail(picture: Picture, point: Point) -> np.ndarray:
    return (np.array(point) + 0.5) * SIDE / picture.mask.shape[::-1] - 0.5


def from_detail(picture: Picture, point: np.ndarray) -> Point:
    x, y = (point + 0.5) * picture.mask.shape[::-1] / SIDE - 0.5
    return float(x), float(y)


def pixels_of(picture: Picture, length: float) -> float:
    """A length in the detail image, in the picture's pixels."""
    return length * max(picture.mask.shape) / SIDE


@cache
def grid(cells: int, spacing: float | None = None) -> np.ndarray:
    """The x and y of cells x cells points, row by row, centred in the detail image."""
    steps = (np.arange(cells, dtype=np.float32) - (cells - 1) / 2) * (spacing or SIDE / cells) + (SIDE - 1) / 2
    return np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)


def _fine_contrast(picture: Picture) -> np.ndarray:
    def compute() -> np.ndarray:
        return cv2.GaussianBlur(relative_brightness(*green_and_tissue(picture), 9), (0, 0), 0.8)

    return picture.cached("alignment contrast", compute)


def small_and_tissue(picture: Picture) -> tuple[np.ndarray, np.ndarray]:
    """SIDE x SIDE: the colours, and 1 on the tissue or else 0."""

    def compute() -> tuple[np.ndarray, np.ndarray]:
        small = picture.resized(SIDE)
        field = cv2.resize(picture.mask.view(np.uint8), (SIDE, SIDE), interpolation=cv2.INTER_NEAREST)
        highlights = cv2.inRange(small, (HIGHLIGHT_LEVEL,) * 3, (255,) * 3)
        tissue = cv2.erode(cv2.subtract(field, highlights), np.ones((3, 3), np.uint8)).astype(np.float32)
        return small, tissue

    return picture.cached("alignment small and tissue", compute)


def green_and_tissue(picture: Picture) -> tuple[np.ndarray, np.ndarray]:
    """Blood absorbs green, so that channel shows the same vessels in white light and in narrow band."""

    def compute() -> tuple[np.ndarray, np.ndarray]:
        small, tissue = small_and_tissue(picture)
        return small[..., 1] * tissue, tissue

    return picture.cached("alignment green", compute)


def _blur(image: np.ndarray, width: int) -> np.ndarray:
    return cv2.blur(cv2.blur(image, (width, width)), (width, width))
