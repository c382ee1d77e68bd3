"""Draws markers and the sites' names into pictures."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np
from matplotlib import font_manager

from evm_platform.examination.picture import Point

INK, OUTLINE = (255, 230, 0), (0, 0, 0)
TEXT_SIZE = 0.7
BUNDLED_FONT = "DejaVu Sans"


def draw_markers(image: np.ndarray, markers: Sequence[tuple[Point, str]]) -> None:
    """Rings, open in the middle so that they hide nothing of the sites, with labels that do not hide each other."""
    radius, height = max(6, round(0.045 * len(image))), line_height(image)
    taken: list[tuple[range, int]] = []
    for (x, y), label in markers:
        columns, below = _columns(image, round(x), label), y + 2 * radius + height < len(image)
        top = round(y + 1.8 * radius) if below else round(y - 1.8 * radius) - height
        neighbours = [row for others, row in taken if others.start < columns.stop and columns.start < others.stop]
        while any(abs(top - row) < height for row in neighbours):
            top += height if below else -height
        taken.append((columns, top))
        draw_label(image, (round(x), top), label)
    for (x, y), _ in markers:
        _draw_ring(image, round(x), round(y), radius)


def _draw_ring(image: np.ndarray, x: int, y: int, radius: int) -> None:
    thickness = max(1, radius // 10)
    for colour, width in ((OUTLINE, thickness + 2), (INK, thickness)):
        cv2.circle(image, (x, y), radius, colour, width, cv2.LINE_AA)
        for dx, dy in ((1, 0), (-1, 0), (0, 1), (0, -1)):
            inner, outer = ((x + round(dx * reach * radius), y + round(dy * reach * radius)) for reach in (0.6, 1.6))
            cv2.line(image, inner, outer, colour, width, cv2.LINE_AA)


def line_height(image: np.ndarray) -> int:
    return max(14, round(0.05 * len(image)))


def draw_label(image: np.ndarray, top_middle: tuple[int, int], text: str) -> None:
    """One line on a black plate."""
    columns, top, height = _columns(image, top_middle[0], text), top_middle[1], line_height(image)
    cv2.rectangle(image, (columns.start, top), (columns.stop, top + height), OUTLINE, cv2.FILLED)
    origin = columns.start + height // 4, top + height - height // 4
    cv2.putText(image, text, origin, INK, _font_for(text), round(TEXT_SIZE * height))


def _columns(image: np.ndarray, middle: int, text: str) -> range:
    """Those of a label's plate, which moves sideways if it would leave the picture."""
    height = line_height(image)
    width = cv2.getTextSize((0, 0), text, (0, 0), _font_for(text), round(TEXT_SIZE * height))[2] + height // 2
    left = max(0, min(middle - width // 2, image.shape[1] - width))
    return range(left, left + width)


@cache
def _font_for(text: str) -> cv2.FontFace:
    """The installed font that has most of the text's characters. OpenCV's own lacks Greek, Chinese and many more."""
    upright = [entry for entry in font_manager.fontManager.ttflist if entry.style == "normal"]
    upright.sort(key=lambda entry: (entry.name != BUNDLED_FONT, entry.weight != 400, entry.name, entry.fname))
    best, fewest = upright[0].fname, len(text)
    # The Last Resort font claims every character, and draws a box for each.
    for path in (entry.fname for entry in upright if not entry.name.startswith("Last Resort")):
        glyphs = font_manager.get_font(path)
        missing = sum(not glyphs.get_char_index(ord(character)) for character in text)
        if missing < fewest:
            best, fewest = path, missing
        if not missing:
            break
    return _load_font(best)


_load_font = cache(cv2.FontFace)
