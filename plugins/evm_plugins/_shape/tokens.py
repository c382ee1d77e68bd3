"""The network's description of a grey picture, after that has been rotated and zoomed."""

from typing import NamedTuple

import cv2
import numpy as np

from evm_platform.sdk import Picture
from evm_plugins._alignment import detail
from evm_plugins._shape import grey
from evm_plugins._shape.similarity import Similarity
from evm_plugins._vectors import unit_rows
from evm_plugins.kernels._dino import PATCH, cells_in, layer_tokens

SURROUND_WIDTH, SURROUND_SHARE = 1 / 6, 0.7
"""Tokens share much with their neighbours, such as the light and their position. That is taken out."""


class Tokens(NamedTuple):
    """Of the patches in the field."""

    points: np.ndarray
    rows: np.ndarray
    """Of unit length."""


def tokens_of(picture: Picture, similarity: Similarity, cells: int, layers: tuple[int, ...]) -> Tokens:
    """Of the picture as the similarity maps it, cut into cells x cells patches. The layers count equally."""
    image, field = _mapped(picture, similarity, cells * PATCH)
    inside = np.flatnonzero(cells_in(field > 250, cells))
    points = (detail.grid(cells)[inside] @ (1, 1j)).astype(np.complex64)
    surround = np.exp(-0.5 * (np.abs(points[:, None] - points) / (SURROUND_WIDTH * detail.SIDE)) ** 2)
    surround /= surround.sum(axis=1, keepdims=True)

    def contrasted(tokens: np.ndarray) -> np.ndarray:
        tokens = tokens - tokens.sum(axis=0) / max(len(tokens), 1)
        return unit_rows(tokens - SURROUND_SHARE * (surround @ tokens))

    of_layers = layer_tokens(cv2.cvtColor(image, cv2.COLOR_GRAY2RGB), inside, layers)
    return Tokens(points, unit_rows(np.hstack([contrasted(tokens) for tokens in of_layers])))


def _mapped(picture: Picture, similarity: Similarity, side: int) -> tuple[np.ndarray, np.ndarray]:
    in_pixels = _rescaling(grey.SIDE).inverse().then(similarity).then(_rescaling(side))
    image, field = grey.even_grey(picture)
    if (zoom := abs(in_pixels.factor)) < 0.75:
        image = cv2.GaussianBlur(image, (0, 0), 0.4 / zoom)  # Against aliasing.
    matrix, size = in_pixels.matrix(), (side, side)
    return cv2.warpAffine(image, matrix, size, borderValue=grey.MID_GREY), cv2.warpAffine(field, matrix, size)


def _rescaling(side: int) -> Similarity:
    """From the detail image to a picture of that side."""
    corner = -0.5 - 0.5j
    return Similarity.taking(corner, corner, side / detail.SIDE)
