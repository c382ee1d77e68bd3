"""Text, logos and insets that a device draws over the field."""

from collections.abc import Sequence

import cv2
import numpy as np

from evm_platform.examination.field.outline import brightest_channel, contours, square

STROKE_CONTRAST = 50
WIDEST_STROKE = 7
LINE_HEIGHTS = range(5, 33)
FEWEST_STROKES = 4
SAME_INK = 60
"""The most by which two letters of a line differ in any channel."""
MARGIN = 3
WIDEST_GAP = 61
CONFIRMED, MOST_EVIDENCE = 8, 24
"""A line of text gains half of CONFIRMED each time it is seen, and loses one each time it is not."""
SCENES_UNTIL_STEADY, SCENES_UNTIL_FIXED = 3, 8
"""A steady stroke may continue a line of text. A fixed one is masked wherever it is."""
SCENE_CHANGE = 8
"""Mean difference in grey levels between two looks at the field."""


class Overlays:
    """Gathers evidence from successive looks at one layout."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._evidence = np.full(shape, CONFIRMED // 2, np.int16)
        self._scenes_survived = np.zeros(shape, np.uint8)
        self._scene: np.ndarray | None = None
        self._scenes = 0
        self._mask = np.zeros(shape, np.uint8)

    def look(self, rgb: np.ndarray, field: np.ndarray, insets: Sequence[cv2.typing.Rect]) -> np.ndarray:
        """The mask of what is drawn over the image. A line counts at once in the first look, later from its second."""
        strokes = _strokes(rgb)
        self._count_scenes(rgb, np.bitwise_or.reduce(strokes), field)
        steady = self._scenes_survived >= min(self._scenes, SCENES_UNTIL_STEADY)
        seen = self._fixed_marks(field)
        for kind in strokes:
            seen |= _text_lines(rgb, kind, steady, field)
        for left, top, width, height in insets:
            cv2.rectangle(seen, (left - MARGIN, top - MARGIN, width + 2 * MARGIN, height + 2 * MARGIN), 1, cv2.FILLED)
        self._evidence = np.clip(self._evidence + seen * np.int16(CONFIRMED // 2 + 1) - 1, 0, MOST_EVIDENCE)
        self._mask = (self._evidence >= CONFIRMED) | self._mask & (self._evidence > 0)
        return self._mask

    def _count_scenes(self, rgb: np.ndarray, strokes: np.ndarray, field: np.ndarray) -> None:
        """What a device draws stays put while the tissue moves. Highlights do not."""
        scene = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        if self._scene is None or cv2.mean(cv2.absdiff(scene, self._scene), field)[0] >= SCENE_CHANGE:
            self._scene = scene
            self._scenes += 1
            self._scenes_survived = cv2.add(self._scenes_survived, strokes) * strokes

    def _fixed_marks(self, field: np.ndarray) -> np.ndarray:
        """Strokes of any shape, away from the field's own edge."""
        fixed = cv2.erode(field, square(2 * WIDEST_STROKE))
        fixed[self._scenes_survived < SCENES_UNTIL_FIXED] = 0
        # A mask that followed the strokes of large letters could be read as well as they.
        return cv2.morphologyEx(cv2.dilate(fixed, square(4 * MARGIN)), cv2.MORPH_CLOSE, square(WIDEST_GAP))


def _strokes(rgb: np.ndarray) -> list[np.ndarray]:
    """Thin bright lines in each channel, and thin dark ones. Taken together, coloured letters and their gaps merge."""
    bright = cv2.split(cv2.morphologyEx(rgb, cv2.MORPH_TOPHAT, square(WIDEST_STROKE)))
    dark = cv2.morphologyEx(brightest_channel(rgb), cv2.MORPH_BLACKHAT, square(WIDEST_STROKE))
    return [(ridges >= STROKE_CONTRAST).view(np.uint8) for ridges in (*bright, dark)]


def _text_lines(rgb: np.ndarray, strokes: np.ndarray, steady: np.ndarray, field: np.ndarray) -> np.ndarray:
    """Level, well-filled bands of many strokes. Highlights are solid, or scattered."""
    lines = np.zeros_like(strokes)
    bands = cv2.morphologyEx(strokes, cv2.MORPH_CLOSE, np.ones((1, 15), np.uint8))
    bands = cv2.morphologyEx(bands, cv2.MORPH_OPEN, np.ones((3, 9), np.uint8))
    for left, top, width, height in map(cv2.boundingRect, contours(bands)):
        if height not in LINE_HEIGHTS or width < 2.5 * height:
            continue
        window = np.s_[top : top + height, left : left + width]
        strokes_in_a_row = np.count_nonzero(np.diff(strokes[window], axis=1)) / 2 / height
        # The more ragged a band, the more strokes it takes to be sure, unless it reaches where no highlight can be.
        neatness = 1 if field[window].mean() < 0.75 else bands[window].mean() ** 2
        if strokes_in_a_row * neatness >= max(FEWEST_STROKES, 0.3 * width / height):
            rows = slice(top, top + height)
            ink = np.median(rgb[window][strokes[window] > 0], axis=0)
            in_that_ink = cv2.inRange(rgb[rows], np.ceil(ink - SAME_INK), np.floor(ink + SAME_INK)) > 0
            left, width = _whole_line(steady[rows] & in_that_ink, left, width)
            # Ascenders, descenders and a letter at either end may lie outside the band.
            above, beside = MARGIN + height // 3, MARGIN + height
            cv2.rectangle(lines, (left - beside, top - above, width + 2 * beside, height + 2 * above), 1, cv2.FILLED)
    return lines


def _whole_line(rows: np.ndarray, left: int, width: int) -> tuple[int, int]:
    """Takes in the words on either side, which may be too short or too faint to be told by themselves."""
    columns = np.union1d(np.flatnonzero(rows.any(axis=0)), np.arange(left, left + width))
    runs = np.split(columns, np.flatnonzero(np.diff(columns) > 2 * len(rows)) + 1)
    line = next(run for run in runs if run[-1] >= left)
    return int(line[0]), int(line[-1] - line[0] + 1)
