"""Draws markers and the sites' names into pictures."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from evm_adapters.reporters.common.fonts import single_font_file
from evm_adapters.reporters.common.rings import CONFIRMED, Ring
from evm_platform.examination.picture import Point

OUTLINE = (0, 0, 0)
TEXT_SIZE = 0.7
MOST_NAMED = 3
LEGEND_SCALE = 0.6


class Marker(NamedTuple):
    point: Point
    label: str
    ring: Ring = Ring()
    brief: str = ""
    """What stands beside it among many, while its label goes into a legend."""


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
    legend: list[Box] = []
    if len(markers) > MOST_NAMED and all(marker.brief for marker in markers):
        legend = [_draw_legend(image, markers)]
        markers = [marker._replace(label=marker.brief) for marker in markers]
    rings = [_box_round(image, marker) for marker in markers]
    plates: list[Box] = []
    for marker, ring in zip(markers, rings, strict=True):
        plate = _free_plate(image, marker, ring, rings + legend + plates)
        plates.append(plate)
        _draw_leader(image, marker, ring, plate)
    for marker, plate in zip(markers, plates, strict=True):
        draw_label(image, (round(plate.left + plate.right) // 2, round(plate.top)), marker.label, marker.ring.colour)
    for marker in markers:
        _draw_ring(image, marker.point, marker.ring)


def _draw_legend(image: np.ndarray, markers: Sequence[Marker]) -> Box:
    """In the corner that is furthest from the sites, and at most half as wide as the picture."""
    height = max(1, min(round(LEGEND_SCALE * line_height(image)), len(image) // len(markers)))
    (x, y), (rows, columns) = np.mean([marker.point for marker in markers], axis=0), image.shape[:2]
    texts = [_shortened(marker.label, height, columns // 2) for marker in markers]
    width, tall = max(_width(text, height) for text in texts), height * len(markers)
    left, top = 0 if x > columns / 2 else columns - width, 0 if y > rows / 2 else rows - tall
    for row, (marker, text) in enumerate(zip(markers, texts, strict=True)):
        _draw_plate(image, range(left, left + width), top + row * height, height, text, marker.ring.colour)
    return Box(left, top, left + width, top + tall)


def _draw_leader(image: np.ndarray, marker: Marker, ring: Box, plate: Box) -> None:
    end = np.clip(marker.point, plate[:2], plate[2:])
    start = np.clip(end, ring[:2], ring[2:])
    if (start != end).any():
        ends = np.round([start, end]).astype(np.int32)
        cv2.polylines(image, [ends], False, marker.ring.colour, max(1, len(image) // 500))


def _box_round(image: np.ndarray, marker: Marker) -> Box:
    (x, y), reach = marker.point, marker.ring.ticks[1] * len(image) / 100 + 2
    return Box(round(x - reach), round(y - reach), round(x + reach), round(y + reach))


def _free_plate(image: np.ndarray, marker: Marker, ring: Box, taken: list[Box]) -> Box:
    """The nearest free place round the ring; at the top of the picture if there is none."""
    height, x = line_height(image) + 1, round(marker.point[0])
    width = len(_columns(image, x, marker.label))
    for gap in range(0, len(image), height // 2):
        aside, level = round(ring.right - x + gap + width / 2 + 1), marker.point[1] - height // 2
        for middle, top in (x, ring.bottom + gap), (x, ring.top - gap - height), (x + aside, level), (x - aside, level):
            columns = _columns(image, middle, marker.label)
            plate = Box(columns.start, top, columns.stop, top + height)
            if 0 <= top <= len(image) - height and not any(map(plate.overlaps, taken)):
                return plate
    columns = _columns(image, x, marker.label)
    return Box(columns.start, 0, columns.stop, height)


def _draw_ring(image: np.ndarray, point: Point, ring: Ring) -> None:
    unit, (count, drawn) = len(image) / 100, ring.pieces
    angles = 2 * np.pi * (np.arange(count)[:, None] + np.linspace(0, drawn, 2 + 90 // count)) / count
    arcs = ring.radius * np.dstack([np.cos(angles), np.sin(angles)])
    ticks = [np.outer(ring.ticks, direction) for direction in ((1, 0), (-1, 0), (0, 1), (0, -1))]
    # Video keeps colour at half the resolution, so a line of one pixel would turn grey.
    thickness = max(2, round(0.4 * unit))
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
    height = line_height(image)
    text = _shortened(text, height, image.shape[1])
    _draw_plate(image, _columns(image, top_middle[0], text), top_middle[1], height, text, ink)


def _draw_plate(image: np.ndarray, columns: range, top: int, height: int, text: str, ink: tuple[int, int, int]) -> None:
    cv2.rectangle(image, (columns.start, top), (columns.stop, top + height), OUTLINE, cv2.FILLED)
    origin = columns.start + height // 4, top + height - height // 4
    cv2.putText(image, text, origin, ink, _font_for(text), round(TEXT_SIZE * height))


def _columns(image: np.ndarray, middle: int, text: str) -> range:
    """Those of a label's plate, which moves sideways if it would leave the picture."""
    width = min(_width(text, line_height(image)), image.shape[1])
    left = max(0, min(middle - width // 2, image.shape[1] - width))
    return range(left, left + width)


@lru_cache(1024)
def _shortened(text: str, height: int, widest: int) -> str:
    """The middle goes, since a label begins with its number and may end with "by look only"."""
    shown, kept = text, len(text) // 2
    while kept > 1 and _width(shown, height) > widest:
        kept -= 1
        shown = f"{text[:kept]}…{text[-kept:]}"
    return shown


@lru_cache(1024)
def _width(text: str, height: int) -> int:
    return cv2.getTextSize((0, 0), text, (0, 0), _font_for(text), round(TEXT_SIZE * height))[2] + height // 2


@cache
def _font_for(text: str) -> cv2.FontFace:
    """OpenCV's own font lacks Greek, Chinese and many more."""
    return _load_font(single_font_file(text))


_load_font = cache(cv2.FontFace)
