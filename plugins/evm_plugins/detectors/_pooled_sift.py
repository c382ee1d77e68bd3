"""SIFT for many discs of one size. Gradients are pooled once, so a descriptor costs 16 look-ups at any angle."""

import cv2
import numpy as np

from evm_platform.sdk import Picture, resize
from evm_plugins._vectors import unit_rows

CELL = 4
"""The picture is scaled so that each of SIFT's 4 x 4 cells is this many pixels wide."""
BLOCK = 2
"""Gradients are summed in blocks of this many pixels a side."""
DIRECTIONS = 16
"""Twice SIFT's eight, so that little is lost when they are turned."""
SMOOTHING = 0.7
LOWE_CLIP = 0.2
CELL_CENTRES = (np.arange(4) - 1.5 + 1j * (np.arange(4)[:, None] - 1.5)).ravel()
"""As x + iy, in cells from the disc's centre."""
DESCRIPTOR_WINDOW = np.exp(-(np.abs(CELL_CENTRES) ** 2) / 8).astype(np.float32)
ORIENTATION_WINDOW = np.exp(-(np.abs(CELL_CENTRES) ** 2) / 2).astype(np.float32)
TENT = np.array([1, 2, 1], np.float32) / 4
REMAP_ROWS = 32000
"""OpenCV's remap takes no more."""


class PooledSift:
    """Angles are in radians, from the x axis towards the y axis."""

    def __init__(self, picture: Picture, radius: float) -> None:
        shape = np.array(picture.grey.shape[::-1])
        blocks = np.maximum(np.rint(shape * 2 * CELL / radius / BLOCK), 1).astype(int)
        self._scale = blocks / shape
        size = tuple(blocks * BLOCK)
        grey = cv2.GaussianBlur(resize(picture.grey, size).astype(np.float32), (5, 5), SMOOTHING)
        inside = cv2.erode(resize(picture.tissue.view(np.uint8), size), np.ones((7, 7), np.uint8))
        slopes = cv2.Sobel(grey, -1, 1, 0, ksize=1), cv2.Sobel(grey, -1, 0, 1, ksize=1)
        strength, angle = cv2.cartToPolar(*slopes)
        direction = (angle * np.float32(DIRECTIONS / (2 * np.pi)) + np.float32(0.5)).astype(np.int32) & (DIRECTIONS - 1)
        rows, columns = (np.arange(side, dtype=np.int32) // BLOCK * DIRECTIONS for side in grey.shape)
        bins = direction + columns + rows[:, None] * np.int32(blocks[0])
        sums = np.zeros(blocks.prod() * DIRECTIONS, np.float32)
        np.add.at(sums, bins.ravel(), (strength * inside).ravel())
        self._pooled = cv2.sepFilter2D(sums.reshape(*blocks[::-1], DIRECTIONS), -1, TENT, TENT)

    def orientations(self, points: np.ndarray) -> np.ndarray:
        """Each disc's dominant gradient direction."""
        votes = ORIENTATION_WINDOW @ self._cells(points, np.zeros(len(points)))
        votes = np.roll(votes, 1, axis=1) + 2 * votes + np.roll(votes, -1, axis=1)
        peak = votes.argmax(axis=1)
        before, at, after = np.take_along_axis(votes, (peak[:, None] + (-1, 0, 1)) % DIRECTIONS, axis=1).T
        offset = (after - before) / (2 * (2 * at - before - after) + 1e-9)
        return (peak + offset) * 2 * np.pi / DIRECTIONS % (2 * np.pi)

    def describe(self, points: np.ndarray, angles: np.ndarray) -> np.ndarray:
        """Points x 128, of unit length, or zero where the picture is flat."""
        # In eighths of a turn: how far each pooled direction lies from each of the descriptor's.
        turn = (angles * 4 / np.pi).astype(np.float32)[:, None, None]
        apart = (np.arange(DIRECTIONS)[:, None] * 8 / DIRECTIONS - np.arange(8)).astype(np.float32) - turn
        shares = np.maximum(1 - np.abs(apart - 8 * np.rint(apart / 8)), 0)
        histograms = (self._cells(points, angles) @ shares) * DESCRIPTOR_WINDOW[:, None]
        return unit_rows(np.minimum(unit_rows(histograms.reshape(-1, 128)), LOWE_CLIP))

    def _cells(self, points: np.ndarray, angles: np.ndarray) -> np.ndarray:
        """Points x cells x directions."""
        centres = ((points + 0.5) * self._scale - 0.5) @ (1, 1j)
        places = (centres[:, None] + np.exp(1j * angles)[:, None] * CELL_CENTRES * CELL / BLOCK).astype(np.complex64)
        maps = places.view(np.float32).reshape(len(points), len(CELL_CENTRES), 2)
        cells = np.empty((len(points), len(CELL_CENTRES), DIRECTIONS), np.float32)
        for start in range(0, len(points), REMAP_ROWS):
            part = np.s_[start : start + REMAP_ROWS]
            cells[part] = cv2.remap(self._pooled, maps[part], None, cv2.INTER_LINEAR)
        return cells


def clearance(picture: Picture, points: np.ndarray) -> np.ndarray:
    """Roughly how far each point lies from the edge of the field, in pixels."""
    step = 4
    coarse = np.pad(picture.mask[::step, ::step], 1).view(np.uint8)
    columns, rows = np.rint(points / step).astype(int).T + 1
    return step * (cv2.distanceTransform(coarse, cv2.DIST_L2, 5)[rows, columns] - 0.5)
