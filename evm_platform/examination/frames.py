"""Frames as a source delivers them, before the field is cut out."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import cv2
import numpy as np

from evm_platform.base.errors import EvmError

Box = tuple[int, int, int, int]
"""Left, top, width and height, in pixels."""

MAX_SIDE = 8192


def check_size(width: int, height: int, where: object) -> None:
    if max(width, height) > MAX_SIDE:
        raise EvmError(f"{where} is {width} x {height} pixels; the limit is {MAX_SIDE} a side. Scale it down.")


def resize(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Resize to (width, height) without aliasing. Exact halvings come first, being far faster than other ratios."""
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)


class Pixels(ABC):
    """One decoded picture. Conversion waits until it is asked for, since most stages need only a small part."""

    width: int
    height: int
    aspect: float = 1.0
    """A pixel's width over its height."""

    @abstractmethod
    def rgb(self) -> np.ndarray:
        """The full stored frame: height x width x 3, uint8."""

    def scaled(self, box: Box, size: tuple[int, int]) -> np.ndarray:
        """A part of the frame as RGB of (width, height)."""
        left, top, width, height = box
        return resize(self.rgb()[top : top + height, left : left + width], size)


class ArrayPixels(Pixels):
    def __init__(self, image: np.ndarray, aspect: float = 1.0) -> None:
        if not isinstance(image, np.ndarray) or image.dtype != np.uint8 or image.shape[2:] not in ((), (3,)):
            raise EvmError("A frame must be a uint8 array of height x width (grey) or height x width x 3 (RGB).")
        if image.ndim < 2 or not image.size:
            raise EvmError(f"A frame cannot have the shape {image.shape}. Pass a list of frames.")
        self.height, self.width = image.shape[:2]
        check_size(self.width, self.height, "A frame")
        self.aspect = aspect
        self._rgb = image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)

    def rgb(self) -> np.ndarray:
        return self._rgb


@dataclass(frozen=True)
class Moment:
    """Where a frame stands in its examination."""

    number: int = 1
    """From 1, through all clips."""
    time: float = 0.0
    """Seconds from the first frame, through all clips."""
    clip: int = 0
    """Index of its clip."""
    clip_frame: int = 1
    """From 1, within that clip."""
    follows: bool = False
    """It continues the motion of the frame before it."""
    still: bool = False
    """It is judged alone: no frame continues it."""
    examination: int = 0
    """Index of its examination, in a baseline that holds several."""


@dataclass(frozen=True)
class Frame:
    moment: Moment
    pixels: Pixels
