"""A detector: corners, each described by the grey levels around it."""

import cv2
import numpy as np

from evm_platform.sdk import Detector, Field, Picture, Regions

PATCH = 9


class MyDetector(Detector):
    most: int = Field(default=300, ge=1, le=5000, description="The most regions to find.")
    radius: int = Field(default=12, ge=2, le=60, description="Of each region, in pixels.")

    def detect(self, picture: Picture) -> Regions:
        grey = cv2.GaussianBlur(picture.grey, (0, 0), self.radius / PATCH)
        inside = cv2.erode(picture.tissue.astype(np.uint8), np.ones((2 * self.radius,) * 2, np.uint8))
        corners = cv2.goodFeaturesToTrack(grey, self.most, 0.01, self.radius / 2, mask=inside)
        points = np.empty((0, 2)) if corners is None else corners.reshape(-1, 2)

        def describe_at(indices: np.ndarray, angles: np.ndarray) -> np.ndarray:
            patches = [self._patch(grey, point, angle) for point, angle in zip(points[indices], angles, strict=True)]
            return np.array(patches, np.float32).reshape(len(indices), PATCH**2)

        angles = np.zeros(len(points))
        shapes = np.tile(self.radius * np.eye(2), (len(points), 1, 1))
        descriptors = describe_at(np.arange(len(points)), angles)
        return Regions(points, shapes, angles, descriptors, (grey.shape[1], grey.shape[0]), describe_at)

    def _patch(self, grey: np.ndarray, point: np.ndarray, angle: float) -> np.ndarray:
        turn = 2 * self.radius / PATCH * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        to_picture = np.column_stack([turn, point - turn @ (PATCH // 2, PATCH // 2)])
        patch = cv2.warpAffine(grey, to_picture, (PATCH, PATCH), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        centred = patch.ravel() - np.mean(patch)
        return centred / (np.linalg.norm(centred) + 1e-6)
