"""Generated pictures on which components are tried."""

from collections.abc import Iterable
from functools import cache

import cv2
import numpy as np

from evm_platform.base.arrays import Descriptions
from evm_platform.examination.frames import Moment
from evm_platform.examination.picture import SIDE, Picture, Point
from evm_platform.stages.protocols import Kernel
from evm_platform.stages.space import euclidean

STEP = np.array([4, 2])
"""Pixels by which the camera moves across and down from one frame to the next."""
MOST_STEPS = 60
TUBE_SECONDS = 0.2
TUBE_PIXELS = 55
"""Of a scene, for each radius of the tube that it lines."""
TINTS = ((210, 130, 110), (150, 120, 90), (200, 100, 120), (110, 140, 130))


class Sample(Picture):
    """A picture that can tell whether a thumbnail, which stages share, was changed."""

    def __init__(self, rgb: np.ndarray, moment: Moment) -> None:
        mask = np.hypot(*(np.indices(rgb.shape[:2]) - (len(rgb) - 1) / 2)) < 0.58 * len(rgb)
        self._arrays = rgb * mask[..., None], mask
        super().__init__(self._held, moment)
        self._originals: dict[int, np.ndarray] = {}

    def thumbnail(self, side: int) -> np.ndarray:
        thumbnail = super().thumbnail(side)
        self._originals.setdefault(side, thumbnail.copy())
        return thumbnail

    @property
    def thumbnails_intact(self) -> bool:
        return all(np.array_equal(self.thumbnail(side), original) for side, original in self._originals.items())

    def _held(self) -> tuple[np.ndarray, np.ndarray]:
        return self._arrays


def frame(scene: int = 0, step: int = 0) -> np.ndarray:
    """What a camera sees that has moved some steps over a scene. Scenes differ in colour, grain and detail."""
    left, top = step * STEP
    return _scene(scene)[top : top + SIDE, left : left + SIDE].copy()


def picture(scene: int = 0, step: int = 0) -> Sample:
    return Sample(frame(scene, step), Moment(step + 1, step / 25, clip_frame=step + 1, follows=step > 0))


def moved(point: Point, steps: int) -> Point:
    """Where a point of a scene's first picture is after some steps."""
    x, y = point - steps * STEP
    return float(x), float(y)


def tube(depths: Iterable[float], scene: int = 0) -> list[Sample]:
    """What a camera sees from each depth, in radii, of a straight tube that is lined with a scene."""
    down, across = np.indices((SIDE, SIDE), np.float32) / (SIDE / 2) - 1
    ahead = 1 / np.maximum(np.hypot(across, down), 0.05)
    lining = _scene(scene)
    around = (np.arctan2(down, across) / (2 * np.pi) + 0.5) * (lining.shape[1] - 1)
    light = np.minimum(6 / (1 + ahead**2), 1)[..., None]
    walls = (cv2.remap(lining, around, TUBE_PIXELS * (ahead + float(depth)), cv2.INTER_LINEAR) for depth in depths)
    return [Sample((light * wall).astype(np.uint8), tube_moment(step)) for step, wall in enumerate(walls)]


def tube_moment(step: int) -> Moment:
    return Moment(step + 1, step * TUBE_SECONDS, clip_frame=step + 1, follows=step > 0)


def blank_pictures() -> list[Sample]:
    """Black, flat grey and white."""
    return [Sample(np.full((SIDE, SIDE, 3), level, np.uint8), Moment()) for level in (0, 128, 255)]


class Grid(Kernel):
    """Stands for a kernel whose descriptions are not vectors."""

    larger_is_closer = False
    vectors = False

    def describe(self, picture: Picture) -> np.ndarray:
        return picture.thumbnail(16).astype(np.float64)

    def compare(self, first: Descriptions, second: Descriptions) -> np.ndarray:
        return euclidean(first.reshape(len(first), -1), second.reshape(len(second), -1))


class Vector(Grid):
    vectors = True

    def describe(self, picture: Picture) -> np.ndarray:
        return super().describe(picture).ravel()


@cache
def _scene(scene: int) -> np.ndarray:
    random, side = np.random.default_rng(scene), SIDE + MOST_STEPS * STEP.max()
    relief = np.zeros((side, side), np.float32)
    for cells, strength in (6, 0.12), (20, 0.08), (50 + 15 * scene, 0.07), (150, 0.03):
        noise = random.standard_normal((cells, cells), np.float32)
        relief += strength * cv2.resize(noise, (side, side), interpolation=cv2.INTER_CUBIC)
    return np.clip((0.9 + relief[..., None]) * TINTS[scene % len(TINTS)], 0, 255).astype(np.uint8)
