"""Pairs of pictures with a known map between them: the thesis's simulation studies."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from evm_platform.examination.picture import Picture

Map = Callable[[np.ndarray], np.ndarray]
"""Takes n x 2 points to n x 2 points."""

NOISE = 3
"""Grey levels. A second exposure never repeats the first one's noise."""
CHANGE = 0.4


@dataclass(frozen=True)
class Pair:
    first: Picture
    second: Picture
    back: Map
    """Where points of the second picture lie in the first."""


def projective(homography: np.ndarray) -> Map:
    def apply(points: np.ndarray) -> np.ndarray:
        mapped = points @ homography[:, :2].T + homography[:, 2]
        return mapped[:, :2] / mapped[:, 2:]

    return apply


def warped_pairs(picture: Picture, seed: int = 0) -> dict[str, Pair]:
    """The picture beside four copies: from another viewpoint, deformed, both, and both after the tissue changed."""
    random = np.random.default_rng(seed)
    size = np.array(picture.mask.shape[::-1])
    viewpoint, deformation = _viewpoint(random, size), _deformation(random, size)

    def both(points: np.ndarray) -> np.ndarray:
        return deformation(viewpoint(points))

    copies = {
        "viewpoint": (picture, viewpoint),
        "deformation": (picture, deformation),
        "both": (picture, both),
        "changed": (_changed(picture), both),
    }
    return {name: Pair(picture, _warped(source, back, random), back) for name, (source, back) in copies.items()}


def _changed(picture: Picture) -> Picture:
    """With a share of the detail replaced by that of the mirror image."""
    image, inside = picture.rgb.astype(np.float32), picture.mask.astype(np.float32)
    width = 0.02 * max(inside.shape)
    coarse = cv2.GaussianBlur(image, (0, 0), width) / (cv2.GaussianBlur(inside, (0, 0), width)[..., None] + 1e-6)
    detail = inside[..., None] * (image - coarse) / (coarse + 1)
    image = coarse + (coarse + 1) * ((1 - CHANGE) * detail + CHANGE * detail[:, ::-1])
    return Picture.from_array(image.clip(0, 255).astype(np.uint8), picture.mask)


def _viewpoint(random: np.random.Generator, size: np.ndarray) -> Map:
    """A camera that is tilted by 30 to 50 degrees, turned by any angle, and a little nearer or further."""
    tilt, zoom = np.radians(random.uniform(30, 50)), random.uniform(0.9, 1.3)
    before, after = (cv2.Rodrigues(np.array([0, 0, turn]))[0] for turn in random.uniform(0, 2 * np.pi, 2))
    tilted = np.array([[zoom, 0, 0], [0, zoom * np.cos(tilt), 0], [0, np.sin(tilt), 1]])
    camera = np.array([[size.max(), 0, size[0] / 2], [0, size.max(), size[1] / 2], [0, 0, 1]])
    return projective(np.linalg.inv(camera @ after @ tilted @ before @ np.linalg.inv(camera)))


def _deformation(random: np.random.Generator, size: np.ndarray) -> Map:
    """Four waves, each of which stretches or shears the tissue by up to a fifth."""
    lengths = random.uniform(0.4, 0.8, 4) * size.max()
    headings, pushes, phases = random.uniform(0, 2 * np.pi, (3, 4))
    waves = 2 * np.pi / lengths * np.array([np.cos(headings), np.sin(headings)])
    shifts = 0.2 * lengths / (2 * np.pi) * np.array([np.cos(pushes), np.sin(pushes)])
    return lambda points: points + np.sin(points @ waves + phases) @ shifts.T


def _warped(picture: Picture, back: Map, random: np.random.Generator) -> Picture:
    height, width = picture.mask.shape
    pixels = np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=-1).reshape(-1, 2)
    x, y = back(pixels).T.reshape(2, height, width).astype(np.float32, order="C")
    mask = cv2.remap(picture.mask.astype(np.float32), x, y, cv2.INTER_LINEAR) > 0.99
    rgb = cv2.remap(picture.rgb, x, y, cv2.INTER_LINEAR) * random.uniform(0.7, 1) + random.normal(
        0, NOISE, (*x.shape, 1)
    )
    return Picture.from_array((rgb.clip(0, 255) * mask[..., None]).astype(np.uint8), mask)
