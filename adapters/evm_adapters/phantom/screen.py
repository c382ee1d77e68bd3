"""The processor's output: the field, the black round it, and the device's text."""

from typing import Literal

import cv2
import numpy as np

Shape = Literal["octagon", "circle", "rectangle"]

PANEL_SHARE = 0.24
CORNER_SHARE = 0.22


class Screen:
    """A text panel on the left pushes the field off centre. Without one, a rectangle fills the frame."""

    def __init__(self, size: tuple[int, int], shape: Shape, panel: bool) -> None:
        self.size, self._panel = size, panel
        width, height = size
        margin = round(PANEL_SHARE * width) if panel else 0
        side = min(width - margin, height)
        self.field_size = (width - margin, height) if shape == "rectangle" else (side, side)
        self.corner = (margin + width - self.field_size[0]) // 2, (height - self.field_size[1]) // 2
        left, top = self.corner
        self._window = np.s_[top : top + self.field_size[1], left : left + self.field_size[0]]
        v, u = np.abs(np.meshgrid(*(np.linspace(-1, 1, count) for count in self.field_size[::-1]), indexing="ij"))
        self.mask = np.zeros((height, width), bool)
        """True inside the field."""
        self.mask[self._window] = {
            "octagon": u + v <= 2 - 2 * CORNER_SHARE,
            "circle": np.hypot(u, v) <= 1,
            "rectangle": True,
        }[shape]

    def shows(self, x: float, y: float) -> bool:
        return 0 <= x <= self.size[0] - 1 and 0 <= y <= self.size[1] - 1 and bool(self.mask[round(y), round(x)])

    def compose(self, field: np.ndarray, lines: list[str]) -> np.ndarray:
        frame = np.zeros((*self.mask.shape, 3), np.uint8)
        frame[self._window] = cv2.copyTo(field, self.mask[self._window].view(np.uint8))
        scale = self.size[0] / 640
        for row, line in enumerate(lines if self._panel else [], 1):
            origin = round(8 * scale), round(26 * scale * row)
            cv2.putText(frame, line, origin, cv2.FONT_HERSHEY_SIMPLEX, 0.5 * scale, (225, 225, 225), 1, cv2.LINE_AA)
        return frame
