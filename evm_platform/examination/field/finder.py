"""Settles on one layout from occasional looks at whole frames."""

from collections import deque

import cv2
import numpy as np

from evm_platform.examination.field.layout import Layout, frame_box
from evm_platform.examination.field.outline import Outline, find_outline, hull, share, square
from evm_platform.examination.field.overlays import Overlays
from evm_platform.examination.frames import Pixels

SURVEY_SIDE = 640
MEMORY = 24
"""Looks for which a part of the frame still counts as field after it was last lit."""
RIM = 0.008
"""The share of the field's size that is given up along its edge, where border and tissue blend."""
SAME_SHAPE, OTHER_LAYOUT = 0.025, 0.1
"""Differences between two outlines, as shares of their area."""
SAME_BOX = 0.02
NEEDLESS_COVER = 0.15
"""The share of what is masked as text that may turn out to be tissue before the mask is drawn again."""


def survey_size(pixels: Pixels) -> tuple[int, int]:
    shrink = max(1.0, max(pixels.width, pixels.height) / SURVEY_SIDE)
    return max(1, round(pixels.width / shrink)), max(1, round(pixels.height / shrink))


class FieldFinder:
    """Serves one unbroken run of frames of one size."""

    def __init__(self, pixels: Pixels) -> None:
        self._size = survey_size(pixels)
        self._recent: deque[np.ndarray] = deque(maxlen=MEMORY)
        self._trust = 0
        self._field = self._covered = np.zeros(self._size[::-1], np.uint8)
        self._overlays = Overlays(self._field.shape)
        self.layout: Layout | None = None
        """None until something is lit."""

    def look(self, pixels: Pixels) -> None:
        """Replace `layout` if this frame shows that it is materially wrong."""
        rgb = pixels.scaled((0, 0, pixels.width, pixels.height), self._size)
        outline = find_outline(rgb)
        field = self._likeliest(outline)
        if not field.any():
            return
        change = share(field ^ self._field) / share(field)
        if reshaped := change > SAME_SHAPE:
            self._field = field
        if change > OTHER_LAYOUT:
            self._overlays = Overlays(field.shape)
        covered = self._overlays.look(rgb, self._field, outline.insets) & self._field
        uncovered_text = (covered > cv2.dilate(self._covered, square(7))).any()
        hidden_tissue = share(covered) < (1 - NEEDLESS_COVER) * share(self._covered)
        if reshaped or uncovered_text or hidden_tissue:
            self._covered = covered
            self.layout = self._lay_out(pixels)

    def _likeliest(self, outline: Outline) -> np.ndarray:
        """A sharp outline holds until it has long gone unconfirmed. Otherwise the field is all that was lately lit."""
        apart = share(outline.mask & self._field) <= share(outline.mask) / 2
        if apart and share(outline.mask) <= share(self._field) / 2:
            return self._field  # The field is dark, and at most an inset is lit.
        if apart and self._trust > 0:
            self._trust = 0  # What was taken for the field was an inset.
            self._recent.clear()
        if outline.sharp:
            self._trust = MEMORY
            self._recent.clear()
            return outline.mask
        self._recent.append(outline.mask)
        spills = share(outline.mask & ~self._field) > OTHER_LAYOUT * share(self._field)
        self._trust -= MEMORY // 3 if spills else 1
        return self._field if self._trust > 0 else hull(np.bitwise_or.reduce(self._recent))

    def _lay_out(self, pixels: Pixels) -> Layout | None:
        box = frame_box(self._field, pixels)
        if self.layout and np.abs(np.subtract(box, self.layout.box)).max() <= SAME_BOX * max(box[2:]):
            box = self.layout.box
        rim = max(1, round(RIM * max(cv2.boundingRect(self._field)[2:])))
        tissue = cv2.erode(self._field, square(2 * rim)) & ~self._covered
        layout = Layout((pixels.width, pixels.height), pixels.aspect, box, tissue)
        return layout if layout.mask.any() else None
