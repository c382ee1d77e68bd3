"""Turns frames into pictures, looking at the whole frame only now and then."""

from functools import lru_cache

import numpy as np

from evm_platform.examination.field.finder import FieldFinder
from evm_platform.examination.field.layout import Layout
from evm_platform.examination.field.outline import DARK_LEVEL
from evm_platform.examination.frames import Frame, Pixels
from evm_platform.examination.picture import SIDE, Picture

LONGEST_WAIT = 32
"""Frames between two looks, once the layout has settled."""
SUDDEN_DARKNESS = 0.08
"""When this much more of the picture is dark than at the last look, a border may have appeared in it."""


class FieldCutter:
    """Give it the frames of one examination in order. It never looks ahead."""

    _finder: FieldFinder

    def __init__(self) -> None:
        self._geometry = (0, 0, 1.0)
        self._wait = self._frames_until_look = 0
        self._darkness = 0.0

    def cut(self, frame: Frame) -> Picture:
        """Pictures share one mask and one placement for as long as the field stays the same."""
        pixels = frame.pixels
        geometry = pixels.width, pixels.height, pixels.aspect
        if not frame.moment.follows or geometry != self._geometry:
            self._geometry, self._finder = geometry, FieldFinder(pixels)
        rgb = self._cut_as_before(pixels)
        if rgb is None:
            rgb = self._look_and_cut(pixels)
        layout = self._finder.layout or _whole_frame(*geometry)
        return Picture.from_array(rgb, layout.mask, frame.moment, layout.placement)

    def frame_mask(self) -> np.ndarray:
        """Height x width of the frame that was cut last: True on its field, and nowhere until something is lit."""
        width, height, _ = self._geometry
        return self._finder.layout.frame_mask if self._finder.layout else np.zeros((height, width), bool)

    def _cut_as_before(self, pixels: Pixels) -> np.ndarray | None:
        """None when it is time for another look."""
        self._frames_until_look -= 1
        if self._finder.layout is None or self._frames_until_look <= 0:
            return None
        rgb = self._finder.layout.cut(pixels)
        return rgb if _darkness(rgb) <= self._darkness + SUDDEN_DARKNESS else None

    def _look_and_cut(self, pixels: Pixels) -> np.ndarray:
        before = self._finder.layout
        self._finder.look(pixels)
        layout = self._finder.layout
        self._wait = self._frames_until_look = min(2 * self._wait, LONGEST_WAIT) if layout and layout is before else 1
        # Without a field, all that the frame can show is device text.
        rgb = layout.cut(pixels) if layout else np.zeros((SIDE, SIDE, 3), np.uint8)
        self._darkness = _darkness(rgb)
        return rgb


def _darkness(rgb: np.ndarray) -> float:
    samples = rgb[::16, ::16]
    return np.count_nonzero(samples <= DARK_LEVEL // 2) / samples.size


@lru_cache(maxsize=1)
def _whole_frame(width: int, height: int, aspect: float) -> Layout:
    return Layout((width, height), aspect, (0, 0, width, height), np.ones((1, 1), np.uint8))
