"""Turns and mirrors a video's frames as its display matrix says, which is how a player shows them."""

from typing import NamedTuple, cast

import av
import numpy as np
from av.sidedata.sidedata import Type

from evm_platform.examination.frames import Box, Pixels


class Turn(NamedTuple):
    """The axes are swapped first, and then reversed."""

    swap: bool = False
    reverse_x: bool = False
    reverse_y: bool = False

    def apply(self, image: np.ndarray) -> np.ndarray:
        image = image.swapaxes(0, 1) if self.swap else image
        return np.ascontiguousarray(image[:: -1 if self.reverse_y else 1, :: -1 if self.reverse_x else 1])


def turn_of(frame: av.VideoFrame) -> Turn:
    """To the nearest right angle. The matrix takes (x, y) to (a x + c y, b x + d y)."""
    data = frame.side_data.get(Type.DISPLAYMATRIX)
    if data is None:
        return Turn()
    a, b, _, c, d = np.frombuffer(cast(bytes, data), np.int32)[:5].tolist()
    return Turn(True, c < 0, b < 0) if abs(b) > abs(a) else Turn(False, a < 0, d < 0)


class TurnedPixels(Pixels):
    def __init__(self, stored: Pixels, turn: Turn) -> None:
        self._stored, self._turn = stored, turn
        self.width, self.height = (stored.height, stored.width) if turn.swap else (stored.width, stored.height)
        self.aspect = 1 / stored.aspect if turn.swap else stored.aspect

    def rgb(self) -> np.ndarray:
        return self._turn.apply(self._stored.rgb())

    def scaled(self, box: Box, size: tuple[int, int]) -> np.ndarray:
        left, top, width, height = box
        left = self.width - left - width if self._turn.reverse_x else left
        top = self.height - top - height if self._turn.reverse_y else top
        if self._turn.swap:
            return self._turn.apply(self._stored.scaled((top, left, height, width), (size[1], size[0])))
        return self._turn.apply(self._stored.scaled((left, top, width, height), size))
