"""Draws the lit wall. The geometry is traced on a coarse grid, and only the texture is read at full size."""

import cv2
import numpy as np

from evm_adapters.phantom.camera import Camera
from evm_adapters.phantom.tissue import PIXELS_PER_RADIUS
from evm_adapters.phantom.tube import FAR, Tube

GRID = 72
MAX_SIDE = 640
"""A larger field is drawn at this size and enlarged: the texture holds no more detail."""
HIGHLIGHT = np.clip((np.arange(256) - 225) * 12, 0, 255).astype(np.uint8)


class Renderer:
    def __init__(self, texture: np.ndarray, size: tuple[int, int]) -> None:
        self._size = size
        scale = min(1, MAX_SIDE / max(size))
        self._drawn = round(size[0] * scale), round(size[1] * scale)
        # The distant wall is foreshortened, and would shimmer if it were read from the sharp texture.
        self._sharp, self._soft = texture, cv2.blur(texture, (3, 13))
        cells = (np.arange(GRID, dtype=np.float32) + 0.5) * 2 / GRID - 1
        self._u, self._v = np.meshgrid(cells * size[0] / max(size), cells * size[1] / max(size))
        self._beam = 1 - 0.2 * (self._u**2 + self._v**2)

    def draw(self, tube: Tube, camera: Camera) -> np.ndarray:
        hits = tube.trace(camera.position, camera.rays(self._u, self._v))
        # An angle cannot be interpolated across its seam; its cosine and sine can.
        columns = PIXELS_PER_RADIUS * cv2.phase(self._enlarge(np.cos(hits.angle)), self._enlarge(np.sin(hits.angle)))
        rows = self._enlarge(hits.depth * PIXELS_PER_RADIUS)
        sharp, soft = (
            cv2.remap(texture, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
            for texture in (self._sharp, self._soft)
        )

        light = self._beam * (0.25 + hits.facing) / (0.8 + hits.distance**2) * (1 - hits.distance / FAR)
        exposed = light / (0.55 * light.mean() + 0.2 * light.max())
        brightness = 0.06 + 1.22 * (exposed / (1 + exposed)) ** 0.75
        shine = np.clip(0.75 * hits.facing + 0.04, 0, 0.66)
        # Shadows in the body are red, being lit by light that has bounced off the wall.
        gains = np.dstack([brightness**0.92, brightness**1.08, brightness**1.12, 0.75 + shine])
        sharpness = np.clip((3.2 - hits.distance) / 1.6, 0, 1)[..., None]
        lit = cv2.add(self._scale(sharp, gains * sharpness), self._scale(soft, gains * (1 - sharpness)))
        highlights = cv2.LUT(cv2.extractChannel(lit, 3), HIGHLIGHT)
        rgb = cv2.add(cv2.cvtColor(lit, cv2.COLOR_RGBA2RGB), cv2.cvtColor(highlights, cv2.COLOR_GRAY2RGB))
        return cv2.resize(rgb, self._size)

    def _enlarge(self, grid: np.ndarray) -> np.ndarray:
        return cv2.resize(grid, self._drawn)

    def _scale(self, image: np.ndarray, gains: np.ndarray) -> np.ndarray:
        return cv2.multiply(image, self._enlarge((gains * 170).round().astype(np.uint8)), scale=1 / 170)
