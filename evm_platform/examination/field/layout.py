"""How the frames of one layout become pictures."""

import math

import cv2
import numpy as np

from evm_platform.examination.frames import Box, Pixels
from evm_platform.examination.picture import SIDE, Placement


class Layout:
    """`box` is the part of the frame that is cut out. `field` covers the whole frame, at any resolution."""

    def __init__(self, frame_size: tuple[int, int], aspect: float, box: Box, field: np.ndarray) -> None:
        self.box = box
        left, top, width, height = box
        scale = max(width * aspect, height) / SIDE
        self._size = max(1, round(width * aspect / scale)), max(1, round(height / scale))
        x, y = (SIDE - self._size[0]) // 2, (SIDE - self._size[1]) // 2
        self._window = np.s_[y : y + self._size[1], x : x + self._size[0]]
        scale_x, scale_y = width / self._size[0], height / self._size[1]
        self.placement = Placement(left - x * scale_x, top - y * scale_y, scale_x, scale_y)
        self.frame_mask = cv2.resize(field * np.uint8(255), frame_size) > 127
        in_box = self.frame_mask[top : top + height, left : left + width].view(np.uint8)
        self.mask = np.zeros((SIDE, SIDE), bool)
        self.mask[self._window] = cv2.resize(in_box, self._size, interpolation=cv2.INTER_NEAREST_EXACT)
        self._keep = np.repeat(self.mask[self._window][..., None], 3, axis=2) * np.uint8(255)

    def cut(self, pixels: Pixels) -> np.ndarray:
        rgb = np.zeros((SIDE, SIDE, 3), np.uint8)
        np.bitwise_and(pixels.scaled(self.box, self._size), self._keep, out=rgb[self._window])
        return rgb


def frame_box(field: np.ndarray, pixels: Pixels) -> Box:
    """The field's bounds in frame pixels."""
    left, top, width, height = cv2.boundingRect(field)
    left, width = _aligned(left, width, pixels.width / field.shape[1], pixels.width)
    top, height = _aligned(top, height, pixels.height / field.shape[0], pixels.height)
    return left, top, width, height


def _aligned(start: int, length: int, scale: float, limit: int) -> tuple[int, int]:
    """Multiples of four keep subsampled colour planes in register, and let them be halved exactly."""
    first, last = 4 * math.floor(start * scale / 4), 4 * math.ceil((start + length) * scale / 4)
    return first, min(last, limit) - first
