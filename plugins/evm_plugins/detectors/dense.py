"""Overlapping discs of one size on a regular grid, described by SIFT (André et al.)."""

import numpy as np

from evm_platform.sdk import Detector, Field, Picture, Regions, microns_per_pixel
from evm_plugins.detectors._pooled_sift import PooledSift, clearance

LEAST_PIXELS = 4
"""A smaller radius or spacing would describe nothing more, at great cost."""


class Dense(Detector):
    radius: float = Field(default=19.2, ge=1, le=500, description="Of each disc, in micrometres.")
    spacing: float = Field(default=9.6, ge=1, le=500, description="Of the grid, in micrometres.")

    def detect(self, picture: Picture) -> Regions:
        radius, spacing = np.maximum(np.array([self.radius, self.spacing]) / microns_per_pixel(picture), LEAST_PIXELS)
        height, width = picture.mask.shape
        axes = [np.arange((side - 1) / 2 % spacing, side - 1, spacing) for side in (width, height)]
        points = np.stack(np.meshgrid(*axes), axis=2).reshape(-1, 2)
        points = points[clearance(picture, points) >= radius]
        sift = PooledSift(picture, radius)
        angles = sift.orientations(points)
        return Regions(
            points=points,
            shapes=np.tile(radius * np.eye(2), (len(points), 1, 1)),
            angles=angles,
            descriptors=sift.describe(points, angles),
            size=(width, height),
            describe_at=lambda indices, turned: sift.describe(points[indices], turned),
        )
