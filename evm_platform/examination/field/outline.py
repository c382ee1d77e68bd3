"""The outline of the field in one image. Masks here are uint8: 1 inside, 0 outside."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

DARK_LEVEL = 48
"""Borders are black, or a grey no brighter than this, unless the corners agree on another colour."""
LIT_CONTRAST = 12
SHARP_CONTRAST = 10
SMALLEST_FIELD = 0.02
SMALLEST_FIELD_ON_COLOUR = 0.25
THINNEST_PART = 0.06
"""Of the image's shorter side. Anything thinner is lettering or a line."""
CONVEX = 0.99


@dataclass(frozen=True)
class Outline:
    mask: np.ndarray
    """Empty when nothing is lit."""
    sharp: bool = False
    """Symmetric, with a clear edge all round: the device's aperture rather than the reach of its lamp."""
    insets: Sequence[cv2.typing.Rect] = ()
    """Other pictures that overlap it."""


def find_outline(rgb: np.ndarray) -> Outline:
    whole = Outline(np.ones(rgb.shape[:2], np.uint8))
    border = _border_colour(rgb)
    if border is None:
        return whole
    contrast = brightest_channel(cv2.absdiff(rgb, np.tile(border.astype(np.uint8), (*rgb.shape[:2], 1))))
    body = _largest_body((contrast > LIT_CONTRAST).view(np.uint8))
    dark = border.max() <= DARK_LEVEL
    if share(body) < SMALLEST_FIELD:
        return Outline(np.zeros_like(body)) if dark else whole
    field, insets = _regular_shape(body)
    sharp = _is_symmetric(field) and _has_sharp_edge(field, contrast)
    if not dark and not (sharp and share(field) >= SMALLEST_FIELD_ON_COLOUR):
        return whole
    return Outline(field, sharp, insets)


def brightest_channel(rgb: np.ndarray) -> np.ndarray:
    red, green, blue = cv2.split(rgb)
    return cv2.max(cv2.max(red, green), blue)


def share(mask: np.ndarray) -> float:
    return cv2.countNonZero(mask) / mask.size


def square(side: float) -> np.ndarray:
    """A structuring element with a centre pixel."""
    return np.ones((int(side) | 1,) * 2, np.uint8)


def contours(mask: np.ndarray) -> list[np.ndarray]:
    return list(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])


def hull(mask: np.ndarray) -> np.ndarray:
    return cv2.fillConvexPoly(np.zeros_like(mask), cv2.convexHull(np.vstack(contours(mask))), 1)


def _border_colour(rgb: np.ndarray) -> np.ndarray | None:
    """The colour of the image's corners, if they do not show tissue."""
    side = max(2, min(rgb.shape[:2]) // 30)
    ends = (slice(side), slice(-side, None))
    corners = np.array([np.median(rgb[rows, columns].reshape(-1, 3), axis=0) for rows in ends for columns in ends])
    dark = corners[corners.max(axis=1) <= DARK_LEVEL]
    if len(dark):
        return np.median(dark, axis=0)
    usual = np.median(corners, axis=0)
    return usual if (np.abs(corners - usual).max(axis=1) <= 2).sum() >= 3 else None


def _largest_body(lit: np.ndarray) -> np.ndarray:
    """The largest lit region, without its holes and thin attachments."""
    without_lines = cv2.morphologyEx(lit, cv2.MORPH_OPEN, square(5))
    solid = cv2.drawContours(np.zeros_like(lit), contours(without_lines), -1, 1, cv2.FILLED)
    thick = cv2.morphologyEx(solid, cv2.MORPH_OPEN, square(THINNEST_PART * min(lit.shape)))
    largest = sorted(contours(thick), key=cv2.contourArea)[-1:]
    return cv2.drawContours(np.zeros_like(lit), largest, -1, 1, cv2.FILLED)


def _regular_shape(body: np.ndarray) -> tuple[np.ndarray, list[cv2.typing.Rect]]:
    """The convex field, and the boxes of insets that touch it.

    Dark lumen bites into the lit body and an inset sticks out of it. Apertures are symmetric, so the body's mirror
    images outvote both.
    """
    plain = hull(body)
    across, down = _mirror_axis(body), _mirror_axis(body.T)
    if across is None or down is None or (share(body) >= CONVEX * share(plain) and _is_symmetric(plain)):
        return plain, []
    votes = body + _mirrored(body, across)
    votes = votes + _mirrored(votes.T, down).T
    field = hull(body & (votes >= 2) | (votes >= 3))
    outside = cv2.morphologyEx(body & ~field, cv2.MORPH_OPEN, square(THINNEST_PART * min(body.shape)))
    return field, [cv2.boundingRect(part) for part in contours(outside)]


def _mirror_axis(body: np.ndarray) -> int | None:
    """The sum of the first and last column on which many of the body's rows agree."""
    rows = body[body.any(axis=1)]
    sums = rows.argmax(axis=1) + (rows.shape[1] - 1 - rows[:, ::-1].argmax(axis=1))
    support = np.convolve(np.bincount(sums, minlength=5), np.ones(5), "same")
    if support.max() < 0.4 * len(rows):
        return None
    return int(np.median(sums[np.abs(sums - support.argmax()) <= 2]))


def _mirrored(image: np.ndarray, axis: int) -> np.ndarray:
    columns = axis - np.arange(image.shape[1])
    return np.take(image, columns, axis=1, mode="clip") * ((columns >= 0) & (columns < image.shape[1]))


def _is_symmetric(mask: np.ndarray) -> bool:
    left, top, width, height = cv2.boundingRect(mask)
    shape = mask[top : top + height, left : left + width]
    return all(share(shape ^ cv2.flip(shape, axis)) < 0.03 for axis in (0, 1))


def _has_sharp_edge(field: np.ndarray, contrast: np.ndarray) -> bool:
    edge = field > cv2.erode(field, square(3))
    steps = cv2.morphologyEx(contrast, cv2.MORPH_GRADIENT, square(5))[edge]
    return len(steps) > 0 and bool(np.mean(steps >= SHARP_CONTRAST) >= 0.85)
