"""One make of scope: its lens, its sensor and its processor."""

import cv2
import numpy as np
from pydantic import Field

from evm_platform.base.records import Record

ENHANCED_SIZE = 0.005
"""The size of the detail that a processor enhances, as a share of the field's height."""


class Scope(Record):
    zoom: float = Field(default=1, ge=0.7, le=1.3, description="At 1 the field spans 110 degrees; above 1, fewer.")
    blur: float = Field(default=0, ge=0, le=0.02, description="Soft focus: a sigma, as a share of the field's height.")
    noise: float = Field(default=0, ge=0, le=30, description="The sensor's noise, in grey levels.")
    enhancement: float = Field(default=0, ge=0, le=3, description="How strongly the processor sharpens.")
    gamma: float = Field(default=1, ge=0.5, le=2, description="The tone curve: above 1, darker and more saturated.")

    @classmethod
    def from_seed(cls, seed: int) -> "Scope":
        """Some other make."""
        random = np.random.default_rng(seed)
        return cls(
            zoom=random.uniform(0.72, 1.28),
            blur=random.uniform(0, 0.004),
            noise=random.uniform(1, 5),
            enhancement=random.uniform(0, 1.2),
            gamma=random.uniform(0.7, 1.5),
        )

    def develop(self, field: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """What this scope makes of a perfect picture."""
        if self.blur:
            field = cv2.GaussianBlur(field, (0, 0), self.blur * len(field))
        if self.noise:
            grain = self.noise * random.standard_normal(field.shape[:2], np.float32)
            field = cv2.add(field, cv2.merge([grain] * 3), dtype=cv2.CV_8U)
        if self.enhancement:
            coarse = cv2.GaussianBlur(field, (0, 0), ENHANCED_SIZE * len(field))
            field = cv2.addWeighted(field, 1 + self.enhancement, coarse, -self.enhancement, 0)
        curve = 255 * np.linspace(0, 1, 256) ** self.gamma
        return cv2.LUT(field, curve.round().astype(np.uint8))
