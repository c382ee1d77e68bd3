"""Two fields side by side, with their matches."""

from collections.abc import Sequence

import cv2
import numpy as np

from evm_platform.examination.field.text import find_text
from evm_platform.examination.picture import Picture
from evm_platform.stages.regions import Regions

ZOOM = 2
MOST_LINES = 25
"""More would hide the tissue. The other matches are told by their colour."""


def draw_matches(pictures: Sequence[Picture], regions: Sequence[Regions], pairs: np.ndarray) -> np.ndarray:
    """RGB. The ellipses of a match share a colour, which says where it lies in the first picture."""
    without_text = [picture.rgb * ~find_text(picture.rgb)[..., None] for picture in pictures]
    canvas = cv2.resize(np.hstack(without_text), None, fx=ZOOM, fy=ZOOM)
    shifts = (0, 0), (pictures[0].rgb.shape[1], 0)
    turn = np.linspace(0, 2 * np.pi, 32)
    circle_and_centre = np.vstack([np.column_stack([np.cos(turn), np.sin(turn)]), (0, 0)])
    for rank, pair in reversed(list(enumerate(pairs))):
        colour = _colour(regions[0].points[pair[0]] - np.divide(regions[0].size, 2))
        one, other = (
            (ZOOM * (found.points[index] + shift + 0.5 + circle_and_centre @ found.shapes[index].T)).astype(np.int32)
            for found, index, shift in zip(regions, pair, shifts, strict=True)
        )
        link = [np.array([one[-1], other[-1]])] if rank < MOST_LINES else []
        cv2.polylines(canvas, [one[:-1], other[:-1], *link], False, colour, 1, cv2.LINE_AA)
    return canvas


def _colour(from_middle: np.ndarray) -> list[int]:
    hue = np.degrees(np.arctan2(from_middle[1], from_middle[0])) % 360 / 2
    return cv2.cvtColor(np.array([[[hue, 200, 255]]], np.uint8), cv2.COLOR_HSV2RGB)[0, 0].tolist()
