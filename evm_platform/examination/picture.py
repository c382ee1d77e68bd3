"""The field of one frame, and everything that has been computed from it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, TypeVar

import cv2
import numpy as np

from evm_platform.examination.frames import ArrayPixels, Moment, resize

Point = tuple[float, float]
T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)

SIDE = 448
"""The pipeline's pictures are squares of this side, with square pixels and the field in the middle."""

HIGHLIGHT_LEVEL = 215
"""A pixel with all three channels this bright mirrors the lamp, and moves with it rather than with the tissue."""


@dataclass(frozen=True)
class Placement:
    """Where a picture lies in its frame: its top left corner, and frame pixels for each picture pixel."""

    left: float = 0.0
    top: float = 0.0
    scale_x: float = 1.0
    scale_y: float = 1.0

    def to_frame(self, point: Point) -> Point:
        return self.left + (point[0] + 0.5) * self.scale_x - 0.5, self.top + (point[1] + 0.5) * self.scale_y - 0.5

    def from_frame(self, point: Point) -> Point:
        return (point[0] + 0.5 - self.left) / self.scale_x - 0.5, (point[1] + 0.5 - self.top) / self.scale_y - 0.5


class Measure(Protocol[T_co]):
    """A plugin that computes something from one picture: a kernel, a detector or a judge."""

    @property
    def key(self) -> str: ...

    def checked_answer(self, picture: "Picture") -> T_co: ...


class Picture:
    """What plugins see of a frame. It is shared between stages, so never change its arrays."""

    def __init__(
        self,
        load: Callable[[], tuple[np.ndarray, np.ndarray]],
        moment: Moment | None = None,
        placement: Placement | None = None,
        memo: dict[str, Any] | None = None,
    ) -> None:
        self._load = load
        self.moment = moment or Moment()
        self.placement = placement or Placement()
        self.memo = {} if memo is None else memo
        self.informative = True
        """Re-targeting sets it before a tracker or a locator is given the picture."""

    @classmethod
    def from_array(
        cls,
        image: np.ndarray,
        mask: np.ndarray | None = None,
        moment: Moment | None = None,
        placement: Placement | None = None,
    ) -> "Picture":
        """A grey or RGB uint8 image of any size. Without a mask, all of it is the field.

        `image` has the shape (height, width) or (height, width, 3), and `mask` (height, width). Raises `EvmError` for
        another shape or type of image, or one of over 8192 pixels a side.
        """
        rgb = ArrayPixels(image).rgb()
        field = np.ones(rgb.shape[:2], bool) if mask is None else np.asarray(mask, bool)
        return cls(lambda: (rgb, field), moment, placement)

    @cached_property
    def _loaded(self) -> tuple[np.ndarray, np.ndarray]:
        return self._load()

    @property
    def rgb(self) -> np.ndarray:
        """Height x width x 3, uint8; black outside the field."""
        return self._loaded[0]

    @property
    def mask(self) -> np.ndarray:
        """True inside the field."""
        return self._loaded[1]

    @cached_property
    def grey(self) -> np.ndarray:
        """Height x width, uint8."""
        return cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY)

    @cached_property
    def tissue(self) -> np.ndarray:
        """True inside the field, away from highlights."""
        highlights = cv2.dilate(cv2.inRange(self.rgb, (HIGHLIGHT_LEVEL,) * 3, (255,) * 3), np.ones((5, 5), np.uint8))
        return self.mask & (highlights == 0)

    def resized(self, side: int) -> np.ndarray:
        """`rgb` as side x side, computed once."""
        return self.cached(f"resized {side}", lambda: resize(self.rgb, (side, side)))

    def thumbnail(self, side: int) -> np.ndarray:
        """Side x side grey levels from 0 to 1 (float32), with the tissue's mean wherever there is no tissue."""

        def shrink() -> np.ndarray:
            grey = resize(self.grey, (side, side))
            clear = (resize(self.tissue.view(np.uint8) * np.uint8(255), (side, side)) > 250).view(np.uint8)
            return np.where(clear, grey, np.float32(cv2.mean(grey, clear)[0])) / np.float32(255)

        return self.cached(f"thumbnail {side}", shrink)

    def bare(self) -> "Picture":
        """A copy to keep for long: without all that has been computed from it, which is several times its size."""
        return Picture.from_array(self.rgb, self.mask, self.moment, self.placement)

    def contains(self, point: Point) -> bool:
        """Whether a point lies in the field."""
        x, y = round(point[0]), round(point[1])
        return 0 <= y < self.mask.shape[0] and 0 <= x < self.mask.shape[1] and bool(self.mask[y, x])

    def cached(self, key: str, compute: Callable[[], T]) -> T:
        """Compute something once for this picture, whichever stage asks first."""
        if key not in self.memo:
            self.memo[key] = compute()
        return self.memo[key]

    def describe(self, kernel: Measure[np.ndarray]) -> np.ndarray:
        """The kernel's description, computed once. Raises `PluginError` if it breaks the kernel's protocol."""
        return self.cached(kernel.key, lambda: kernel.checked_answer(self))

    def detect(self, detector: Measure[T]) -> T:
        """The detector's `Regions`, found once. Raises `PluginError` if it gives anything else."""
        return self.cached(detector.key, lambda: detector.checked_answer(self))

    def clarity(self, judge: Measure[float]) -> float:
        """The judge's score from 0 to 1, computed once. Raises `PluginError` if it gives anything else."""
        return float(self.cached(judge.key, lambda: judge.checked_answer(self)))
