"""Hessian blobs, each adapted to an ellipse and mapped onto a circle before SIFT describes it."""

import numpy as np

from evm_platform.sdk import Detector, Field, Picture, Regions
from evm_plugins.detectors._contrast import even_contrast, open_tissue
from evm_plugins.detectors._histograms import (
    LENGTH,
    dominant_angles,
    gradients,
    sharing_quarter_turns,
    sift_descriptors,
    window,
)
from evm_plugins.detectors._scale_space import ScaleSpace

# Sizes are multiples of a blob's scale.
RADIUS = 3
SHAPE_REACH = 6
SHAPE_BLUR = 0.5
DESCRIPTOR_REACH = 7
DESCRIPTOR_BLUR = 0.7

SHAPE_WINDOW = 0.55
PATCH_SIDE = 18
ADAPTATIONS = 5
BATCH = 256
"""Patches that are described together, so that their histograms stay in the processor's cache."""


class HessianAffine(Detector):
    most: int = Field(default=500, ge=1, le=5000, description="Keep this many of the strongest regions.")
    contrast: float = Field(default=0.1, gt=0, le=10, description="The faintest blob, against the texture around it.")
    elongation: float = Field(default=5, ge=1, le=20, description="Drop ellipses whose axes differ by a larger factor.")

    def detect(self, picture: Picture) -> Regions:
        image = even_contrast(picture)
        space = ScaleSpace(image)
        points, scales, ellipses = self._ellipses(space, open_tissue(picture))
        frames = DESCRIPTOR_REACH * scales[:, None, None] * ellipses
        blurs = DESCRIPTOR_BLUR * scales

        def describe(space: ScaleSpace, indices: np.ndarray, angles: np.ndarray) -> np.ndarray:
            turned = frames[indices] @ _rotations(angles)
            descriptors = np.empty((len(indices), LENGTH), np.float32)
            for start in range(0, len(indices), BATCH):
                batch = slice(start, start + BATCH)
                patches = space.patches(points[indices[batch]], turned[batch], blurs[indices[batch]], PATCH_SIDE)
                descriptors[batch] = sift_descriptors(patches)
            return descriptors

        angles = dominant_angles(space.patches(points, frames, blurs, PATCH_SIDE)) if len(points) else np.zeros(0)
        return Regions(
            points=points,
            shapes=RADIUS * scales[:, None, None] * ellipses,
            angles=angles,
            descriptors=describe(space, np.arange(len(points)), angles),
            size=(image.shape[1], image.shape[0]),
            # Regions live as long as their view does, so they keep the image rather than its far larger scale space.
            describe_at=sharing_quarter_turns(lambda indices, angles: describe(ScaleSpace(image), indices, angles)),
        )

    def _ellipses(self, space: ScaleSpace, allowed: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Centres, scales, and symmetric shapes of unit area."""
        points, scales = space.blobs((self.contrast / 4) ** 2)  # The strength of a Gaussian blob of that height.
        x, y = np.rint(points).astype(int).T
        tried = np.flatnonzero(allowed[y.clip(max=allowed.shape[0] - 1), x.clip(max=allowed.shape[1] - 1)])
        points, scales = (each[tried[: self.most * 3 // 2]] for each in (points, scales))
        ellipses = _adapt(space, points, scales)
        shortest, longest = np.linalg.eigvalsh(ellipses).T
        kept = np.flatnonzero(longest <= self.elongation * shortest)[: self.most]
        return points[kept], scales[kept], ellipses[kept]


def _adapt(space: ScaleSpace, points: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Baumberg's iteration: stretch each patch until its gradients are equally strong in every direction."""
    ellipses = np.tile(np.eye(2), (len(points), 1, 1))
    for _ in range(ADAPTATIONS):
        patches = space.patches(points, SHAPE_REACH * scales[:, None, None] * ellipses, SHAPE_BLUR * scales, PATCH_SIDE)
        across, down = gradients(patches)
        xx, xy, yy = (
            product @ window(patches, SHAPE_WINDOW) for product in (across * across, across * down, down * down)
        )
        floor = 1e-3 * (xx + yy) + 1e-20  # Keeps a straight edge from stretching without end.
        inverse_moments = np.stack([yy + floor, -xy, -xy, xx + floor], axis=1).reshape(-1, 2, 2)
        ellipses = _unit_root(ellipses @ inverse_moments @ ellipses)
    return ellipses


def _unit_root(matrices: np.ndarray) -> np.ndarray:
    """Square roots of positive definite 2 x 2 matrices, scaled to a determinant of 1."""
    roots = matrices + np.sqrt(np.linalg.det(matrices))[:, None, None] * np.eye(2)
    return roots / np.sqrt(np.linalg.det(roots))[:, None, None]


def _rotations(angles: np.ndarray) -> np.ndarray:
    cos, sin = np.cos(angles), np.sin(angles)
    return np.stack([cos, -sin, sin, cos], axis=1).reshape(-1, 2, 2)
