"""Lowe's SIFT on evenly lit tissue, with circular regions."""

import cv2
import numpy as np

from evm_platform.sdk import Detector, Field, Picture, Regions
from evm_plugins.detectors._contrast import even_contrast, open_tissue
from evm_plugins.detectors._histograms import LENGTH, normalised, sharing_quarter_turns

GAIN = 25
"""Grey levels for a contrast of 1, when the image is put into the 8 bits that OpenCV's SIFT takes."""
RADIUS_PER_SIZE = 1.5
"""A region reaches three standard deviations, and OpenCV's size is two."""


class Sift(Detector):
    most: int = Field(default=500, ge=1, le=5000, description="Keep this many of the strongest regions.")
    root: bool = Field(default=False, description="RootSIFT: descriptors are compared by Hellinger's distance.")
    contrast: float = Field(default=0.01, ge=0, le=0.2, description="OpenCV's threshold; its 0.04 misses most mucosa.")

    def detect(self, picture: Picture) -> Regions:
        image = np.clip(128 + GAIN * even_contrast(picture), 0, 255).astype(np.uint8)
        sift = cv2.SIFT.create(self.most, contrastThreshold=self.contrast)
        found, histograms = sift.detectAndCompute(image, open_tissue(picture))
        points = np.array([each.pt for each in found]).reshape(-1, 2)
        sizes = np.array([each.size for each in found])
        octaves = [each.octave for each in found]

        def describe_at(indices: np.ndarray, angles: np.ndarray) -> np.ndarray:
            turned = [
                cv2.KeyPoint(points[index, 0], points[index, 1], sizes[index], angle, 0, octaves[index])
                for index, angle in zip(indices, np.degrees(angles) % 360, strict=True)
            ]
            return self._normalised(sift.compute(image, turned)[1])

        return Regions(
            points=points,
            shapes=RADIUS_PER_SIZE * sizes[:, None, None] * np.eye(2),
            angles=np.radians([each.angle for each in found]),
            descriptors=self._normalised(histograms),
            size=(image.shape[1], image.shape[0]),
            describe_at=sharing_quarter_turns(describe_at),
        )

    def _normalised(self, histograms: np.ndarray | None) -> np.ndarray:
        if histograms is None:
            return np.zeros((0, LENGTH), np.float32)
        return normalised(np.sqrt(histograms) if self.root else histograms)
