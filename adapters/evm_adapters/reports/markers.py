"""Draws markers and the sites' names into pictures."""

from functools import cache

import cv2
import numpy as np
from matplotlib import font_manager

from evm_platform.picture import Point

INK, OUTLINE = (255, 230, 0), (0, 0, 0)
BUNDLED_FONT = "DejaVu Sans"


def draw_marker(image: np.ndarray, point: Point, label: str) -> None:
    """A ring, open in the middle so that it hides nothing of the site, with the label beside it."""
    x, y, radius = round(point[0]), round(point[1]), max(6, round(0.045 * len(image)))
    thickness = max(1, radius // 10)
    for colour, width in ((OUTLINE, thickness + 2), (INK, thickness)):
        cv2.circle(image, (x, y), radius, colour, width, cv2.LINE_AA)
        for dx, dy in ((1, 0), (-1, 0), (0, 1), (0, -1)):
            inner, outer = ((x + round(dx * reach * radius), y + round(dy * reach * radius)) for reach in (0.6, 1.6))
            cv2.line(image, inner, outer, colour, width, cv2.LINE_AA)
    below = y + 2 * radius + line_height(image) < len(image)
    draw_label(image, (x, y + round(1.8 * radius) if below else y - round(1.8 * radius) - line_height(image)), label)


def line_height(image: np.ndarray) -> int:
    return max(14, round(0.05 * len(image)))


def draw_label(image: np.ndarray, top_middle: tuple[int, int], text: str) -> None:
    """One line on a black plate, moved sideways if it would leave the picture."""
    font, height = _font_for(text), line_height(image)
    size, pad = round(0.7 * height), height // 4
    width = cv2.getTextSize((0, 0), text, (0, 0), font, size)[2] + 2 * pad
    left, top = max(0, min(top_middle[0] - width // 2, image.shape[1] - width)), top_middle[1]
    cv2.rectangle(image, (left, top), (left + width, top + height), OUTLINE, cv2.FILLED)
    cv2.putText(image, text, (left + pad, top + height - pad), INK, font, size)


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
