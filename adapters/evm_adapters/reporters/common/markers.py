"""Draws markers and the sites' names into pictures."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from matplotlib import font_manager

from evm_adapters.reporters.common.rings import CONFIRMED, Ring
from evm_platform.examination.picture import Point

OUTLINE = (0, 0, 0)
TEXT_SIZE = 0.7
BUNDLED_FONT = "DejaVu Sans"


class Marker(NamedTuple):
    point: Point
    label: str
    ring: Ring = Ring()


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def overlaps(self, other: "Box") -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom


def draw_markers(image: np.ndarray, markers: Sequence[Marker]) -> None:
    """Rings, with labels that hide no site and no other label. A line ties a displaced label to its ring."""
    rings = [_box_round(image, marker) for marker in markers]
    plates: list[Box] = []
    for marker, ring in zip(markers, rings, strict=True):
        plate = _free_plate(image, marker, ring, rings + plates)
        plates.append(plate)
        ends = (ring.bottom, plate.top) if plate.top >= ring.bottom else (ring.top, plate.bottom)
        start, end = ((round(marker.point[0]), round(y)) for y in ends)
        if start != end:
            cv2.line(image, start, end, marker.ring.colour, max(1, len(image) // 500))
    for marker, plate in zip(markers, plates, strict=True):
        draw_label(image, (round(marker.point[0]), round(plate.top)), marker.label, marker.ring.colour)
    for marker in markers:
        _draw_ring(image, marker.point, marker.ring)


def _box_round(image: np.ndarray, marker: Marker) -> Box:
    (x, y), reach = marker.point, marker.ring.ticks[1] * len(image) / 100 + 2
    return Box(round(x - reach), round(y - reach), round(x + reach), round(y + reach))


def _free_plate(image: np.ndarray, marker: Marker, ring: Box, taken: list[Box]) -> Box:
    """The nearest place below or above the ring; at the top of the picture if none is free."""
    height, columns = line_height(image) + 1, _columns(image, round(marker.point[0]), marker.label)
    for gap in range(0, len(image), height // 2):
        for top in (ring.bottom + gap, ring.top - gap - height):
            plate = Box(columns.start, top, columns.stop, top + height)
            if 0 <= top <= len(image) - height and not any(map(plate.overlaps, taken)):
                return plate
    return Box(columns.start, 0, columns.stop, height)


def _draw_ring(image: np.ndarray, point: Point, ring: Ring) -> None:
    unit, (count, drawn) = len(image) / 100, ring.pieces
    angles = 2 * np.pi * (np.arange(count)[:, None] + np.linspace(0, drawn, 2 + 90 // count)) / count
    arcs = ring.radius * np.dstack([np.cos(angles), np.sin(angles)])
    ticks = [np.outer(ring.ticks, direction) for direction in ((1, 0), (-1, 0), (0, 1), (0, -1))]
    thickness = max(1, round(0.4 * unit))
    # A dot as thin as a line would be lost in compression.
    strokes = (arcs, thickness if drawn else 2 * thickness), (ticks, thickness)
    for colour, wider in ((OUTLINE, 2), (ring.colour, 0)):
        for lines, width in strokes:
            sixteenths = [np.round(16 * (unit * line + point)).astype(np.int32) for line in lines]
            cv2.polylines(image, sixteenths, False, colour, width + wider, cv2.LINE_AA, shift=4)


def line_height(image: np.ndarray) -> int:
    return max(14, round(0.05 * len(image)))


def draw_label(
    image: np.ndarray, top_middle: tuple[int, int], text: str, ink: tuple[int, int, int] = CONFIRMED
) -> None:
    """One line on a black plate."""
    columns, top, height = _columns(image, top_middle[0], text), top_middle[1], line_height(image)
    cv2.rectangle(image, (columns.start, top), (columns.stop, top + height), OUTLINE, cv2.FILLED)
    origin = columns.start + height // 4, top + height - height // 4
    cv2.putText(image, text, origin, ink, _font_for(text), round(TEXT_SIZE * height))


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
