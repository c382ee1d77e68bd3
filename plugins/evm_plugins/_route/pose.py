"""How the scope lies in the lumen, which is taken to be a tube of radius 1 as far as the light reaches."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from evm_platform.sdk import Picture, resize
from evm_plugins._alignment.detail import SIDE, grid
from evm_plugins._route.tuning import Unrolling

MIDDLE = (SIDE - 1) / 2
CELLS = 28
LEAST_FALL_OFF = 0.3
_CELL_CENTRES = grid(CELLS)


@dataclass(frozen=True)
class Pose:
    """Points are in pixels of the detail image. The lens is stereographic, as wide-angle ones nearly are."""

    lumen: np.ndarray
    """The point to which the tube runs."""
    offset: np.ndarray
    """Of the tip from the tube's axis."""
    field_of_view: float

    def to_picture(self, angle: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        """Where places on the wall appear, also outside the field."""
        across, down = np.cos(angle) - self.offset[0], np.sin(angle) - self.offset[1]
        x, y, z = (across * first + down * second + ahead * third for first, second, third in self._axes.T.tolist())
        scale = self._focal / (z + np.sqrt(x * x + y * y + z * z) + 1e-6)
        return np.stack([MIDDLE + scale * x, MIDDLE + scale * y], axis=-1).astype(np.float32)

    def to_wall(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The angle round the tube of what each point shows, and how far ahead of the tip it lies."""
        across, down, along = np.moveaxis(self._rays(points) @ self._axes.T, -1, 0)
        sideways = across**2 + down**2 + 1e-9
        outward = across * self.offset[0] + down * self.offset[1]
        distance = (np.sqrt(outward**2 + sideways * (1 - self.offset @ self.offset)) - outward) / sideways
        return np.arctan2(self.offset[1] + distance * down, self.offset[0] + distance * across), distance * along

    @cached_property
    def _focal(self) -> float:
        return SIDE / 2 / math.tan(math.radians(self.field_of_view) / 4)

    @cached_property
    def _axes(self) -> np.ndarray:
        """Rows: across, down and along the tube, as the camera sees them."""
        along = self._rays(self.lumen)
        across = np.array([1, 0, 0]) - along[0] * along
        across /= np.linalg.norm(across)
        return np.array([across, np.cross(along, across), along])

    def _rays(self, points: np.ndarray) -> np.ndarray:
        flat = (points - MIDDLE) / self._focal
        square = (flat * flat).sum(axis=-1, keepdims=True)
        return np.concatenate([2 * flat, 1 - square], axis=-1) / (1 + square)


def find_pose(picture: Picture, tuning: Unrolling) -> Pose | None:
    """None unless the picture looks down a lumen."""
    field = resize(picture.mask.view(np.uint8) * np.uint8(255), (CELLS, CELLS)) > 250
    if not field.any():
        return None
    light = resize(picture.resized(SIDE), (CELLS, CELLS)).max(axis=2).astype(np.float32)
    if (lumen := _darkest_place(light, field, tuning)) is None:
        return None
    centred = Pose(lumen, np.zeros(2), tuning.field_of_view)
    return replace(centred, offset=_offset(centred, light, field, tuning))


def _darkest_place(light: np.ndarray, field: np.ndarray, tuning: Unrolling) -> np.ndarray | None:
    smooth = cv2.blur(light * field, (3, 3)) / (cv2.blur(field.astype(np.float32), (3, 3)) + 1e-6)
    median = np.median(smooth[field])
    smooth[~field] = 255
    darkest = smooth.min()
    if darkest >= tuning.lumen_light * median:
        return None
    darkness = np.maximum(darkest + tuning.lumen_edge * (median - darkest) - smooth, 0)
    patches = cv2.connectedComponents((darkness > 0).view(np.uint8))[1]
    darkness *= patches == patches.flat[smooth.argmin()]
    return darkness.ravel() @ _CELL_CENTRES / darkness.sum()


def _offset(centred: Pose, light: np.ndarray, field: np.ndarray, tuning: Unrolling) -> np.ndarray:
    """The nearer wall is the brighter. The light's fall along the tube tells how much brighter for how much nearer."""
    angle, ahead = centred.to_wall(_CELL_CENTRES)
    lit = field.ravel() & (ahead > 0.5) & (ahead < 3.3)
    angle, ahead = angle[lit], ahead[lit]
    terms = np.column_stack([np.ones(len(angle)), -np.log(np.hypot(1, ahead)), np.cos(angle), np.sin(angle)])
    _, fall_off, *uneven = np.linalg.lstsq(terms, np.log(light.ravel()[lit] + 2))[0]
    offset = tuning.off_centre * np.array(uneven) / max(fall_off, LEAST_FALL_OFF)
    return offset / max(1, np.linalg.norm(offset) / tuning.most_off_centre)
