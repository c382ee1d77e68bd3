"""A mosaicker: shifts each picture against the one before, and pastes them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from evm_platform.sdk import Field, Mosaic, Mosaicker, Picture


class Placed(NamedTuple):
    picture: Picture
    corner: np.ndarray


class MyMosaicker(Mosaicker):
    least: float = Field(default=0.7, gt=0, le=1, description="Contact counts as lost below this correlation.")

    def mosaics(self, pictures: Iterable[Picture]) -> Iterator[Mosaic]:
        """One for each stretch of contact. Never join pictures that show different tissue."""
        stretch: list[Placed] = []
        for picture in pictures:
            if stretch and (shift := self._shift(stretch[-1].picture, picture)) is not None:
                stretch.append(Placed(picture, stretch[-1].corner + shift))
                continue
            if len(stretch) > 1:
                yield _pasted(stretch)
            stretch = [Placed(picture, np.zeros(2, int))]
        if len(stretch) > 1:
            yield _pasted(stretch)

    def _shift(self, before: Picture, after: Picture) -> np.ndarray | None:
        top, left = np.array(after.grey.shape) // 3
        middle = after.grey[top : 2 * top, left : 2 * left]
        _, best, _, place = cv2.minMaxLoc(cv2.matchTemplate(before.grey, middle, cv2.TM_CCOEFF_NORMED))
        return np.subtract(place, (left, top)) if best >= self.least and middle.std() > 1 else None


def _pasted(stretch: list[Placed]) -> Mosaic:
    corners = np.array([corner for _, corner in stretch])
    corners -= corners.min(axis=0)
    height, width = stretch[0].picture.grey.shape
    grey = np.zeros(corners.max(axis=0)[::-1] + np.array([height, width]), np.uint8)
    mask = np.zeros(grey.shape, bool)
    for (picture, _), (left, top) in zip(stretch, corners, strict=True):
        window = np.s_[top : top + height, left : left + width]
        np.copyto(grey[window], picture.grey, where=picture.mask)
        mask[window] |= picture.mask
    poses = np.array([np.column_stack([np.eye(2), corner]) for corner in corners])
    return Mosaic(grey, mask, tuple(picture.moment.number for picture, _ in stretch), poses)
