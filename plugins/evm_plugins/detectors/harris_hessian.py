"""Harris corners and Hessian blobs, each at the scale that the Laplacian selects, described by SIFT."""

import cv2
import numpy as np

from evm_platform.sdk import Detector, Field, Picture, Regions
from evm_plugins.detectors._pooled_sift import PooledSift, clearance

SCALES = 1.4 * np.sqrt(2) ** np.arange(8)
"""Standard deviations in pixels. The first and the last only serve to compare with."""
RADIUS_PER_SCALE = 6
"""SIFT's window: two cells of three standard deviations."""
HARRIS_K = 0.04


class HarrisHessian(Detector):
    contrast: float = Field(default=2, gt=0, le=100, description="The weakest response kept, in grey levels.")

    def detect(self, picture: Picture) -> Regions:
        grey = picture.grey.astype(np.float32)
        responses = [_responses(grey, scale) for scale in SCALES]
        found, sifts = [], []
        for level, scale in enumerate(SCALES[1:-1], 1):
            laplacian, corners, blobs = responses[level]
            best_scale = (laplacian > responses[level - 1][0]) & (laplacian > responses[level + 1][0])
            peaks = _peaks(corners, self.contrast**4) | _peaks(blobs, self.contrast**2)
            points = np.argwhere(peaks & best_scale & picture.tissue)[:, ::-1].astype(float)
            found.append(points[clearance(picture, points) >= 3 * scale])
            sifts.append(PooledSift(picture, RADIUS_PER_SCALE * scale))
        centres = np.concatenate(found)
        levels = np.repeat(np.arange(len(found)), [len(points) for points in found])
        angles = np.concatenate([sift.orientations(points) for sift, points in zip(sifts, found, strict=True)])

        def describe_at(indices: np.ndarray, turned: np.ndarray) -> np.ndarray:
            descriptors = np.empty((len(indices), 128), np.float32)
            for level, sift in enumerate(sifts):
                here = levels[indices] == level
                descriptors[here] = sift.describe(centres[indices][here], turned[here])
            return descriptors

        return Regions(
            points=centres,
            shapes=3 * SCALES[levels + 1, None, None] * np.eye(2),
            angles=angles,
            descriptors=describe_at(np.arange(len(centres)), angles),
            size=(grey.shape[1], grey.shape[0]),
            describe_at=describe_at,
        )


def _responses(grey: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The Laplacian's magnitude, Harris's measure and the Hessian's determinant, normalised for scale."""
    smooth = cv2.GaussianBlur(grey, (0, 0), scale)
    x, y = (cv2.Sobel(smooth, -1, *order, scale=scale / 8) for order in ((1, 0), (0, 1)))
    xx, xy, yy = (cv2.Sobel(smooth, -1, *order, scale=scale**2 / 4) for order in ((2, 0), (1, 1), (0, 2)))
    a, b, c = (cv2.GaussianBlur(product, (0, 0), scale / 0.7) for product in (x * x, x * y, y * y))
    return np.abs(xx + yy), a * c - b * b - HARRIS_K * (a + c) ** 2, xx * yy - xy * xy


def _peaks(response: np.ndarray, least: float) -> np.ndarray:
    return (response > least) & (response == cv2.dilate(response, np.ones((3, 3), np.uint8)))
