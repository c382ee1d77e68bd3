"""Draws the lit wall. The geometry is traced on a coarse grid, and only the texture is read at full size."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from evm_adapters.phantom.camera import Camera
from evm_adapters.phantom.polyps import Polyp
from evm_adapters.phantom.tissue import PIXELS_PER_RADIUS, SKIN_ROWS
from evm_adapters.phantom.tube import FAR, Tube

MAX_SIDE = 640
"""A larger field is drawn at this size and enlarged: the texture holds no more detail."""
POLYP_REACH = 2.0
"""No lobe reaches farther from a polyp's middle than this many of its radii."""
HIGHLIGHT = np.clip((np.arange(256) - 225) * 12, 0, 255).astype(np.uint8)


class Optics(NamedTuple):
    """How the wall is traced, lit and focused."""

    grid: int = 72
    """Rays along each side of the field."""
    shadows: tuple[float, float, float] = (0.92, 1.08, 1.12)
    """How fast red, green and blue fall with the light. Shadows are red, lit by what has bounced off the wall."""
    focus: float = 1.6
    """The wall is sharp up to this distance, and soft from twice as far."""


USUAL_OPTICS = Optics()


class Renderer:
    def __init__(
        self,
        texture: np.ndarray,
        size: tuple[int, int],
        polyps: Sequence[tuple[Polyp, np.ndarray]] = (),
        optics: Optics = USUAL_OPTICS,
    ) -> None:
        """Each polyp comes with the texture of its skin."""
        self._size, self._polyps, self._optics = size, polyps, optics
        scale = min(1, MAX_SIDE / max(size))
        self._drawn = round(size[0] * scale), round(size[1] * scale)
        # The distant wall is foreshortened, and would shimmer if it were read from the sharp texture.
        self._sharp, self._soft = texture, cv2.blur(texture, (3, 13))
        cells = (np.arange(optics.grid, dtype=np.float32) + 0.5) * 2 / optics.grid - 1
        self._u, self._v = np.meshgrid(cells * size[0] / max(size), cells * size[1] / max(size))
        self._beam = _beam(self._u, self._v)
        self._pixel_u, self._pixel_v = (
            (2 * np.arange(count, dtype=np.float32) + 1 - count) / max(self._drawn) for count in self._drawn
        )

    def draw(self, tube: Tube, camera: Camera) -> np.ndarray:
        hits = tube.trace(camera.position, camera.rays(self._u, self._v))
        # An angle cannot be interpolated across its seam; its cosine and sine can.
        columns = PIXELS_PER_RADIUS * cv2.phase(self._enlarge(np.cos(hits.angle)), self._enlarge(np.sin(hits.angle)))
        rows = self._enlarge(hits.depth * PIXELS_PER_RADIUS)
        sharp, soft = (
            cv2.remap(texture, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
            for texture in (self._sharp, self._soft)
        )

        light = _light(self._beam, hits.facing, hits.distance)
        exposure = 0.55 * light.mean() + 0.2 * light.max()
        shine = np.clip(0.75 * hits.facing + 0.04, 0, 0.66)
        gains = np.dstack([*self._gains(light / exposure), 0.75 + shine])
        focus = self._optics.focus
        sharpness = np.clip((2 * focus - hits.distance) / focus, 0, 1)[..., None]
        lit = cv2.add(self._scale(sharp, gains * sharpness), self._scale(soft, gains * (1 - sharpness)))
        highlights = cv2.LUT(cv2.extractChannel(lit, 3), HIGHLIGHT)
        rgb = cv2.add(cv2.cvtColor(lit, cv2.COLOR_RGBA2RGB), cv2.cvtColor(highlights, cv2.COLOR_GRAY2RGB))
        distances = self._enlarge(hits.distance)
        for polyp, skin in self._polyps:
            self._add_polyp(rgb, distances, polyp, skin, tube, camera, exposure)
        return cv2.resize(rgb, self._size)

    def _add_polyp(
        self,
        rgb: np.ndarray,
        distances: np.ndarray,
        polyp: Polyp,
        skin: np.ndarray,
        tube: Tube,
        camera: Camera,
        exposure: float,
    ) -> None:
        """Paint it wherever it is nearer than what is there already. Its outline needs a ray for every pixel."""
        centre, reach = camera.outline(polyp.middle(tube), POLYP_REACH * polyp.radius)
        columns, rows = np.abs(self._pixel_u - centre[0]) < reach, np.abs(self._pixel_v - centre[1]) < reach
        if not (columns.any() and rows.any()):
            return
        window = np.ix_(rows, columns)
        u, v = np.meshgrid(self._pixel_u[columns], self._pixel_v[rows])
        surface = polyp.trace(tube, camera.position, camera.rays(u, v))
        behind = distances[window]
        distance = np.minimum(surface.distance, behind)

        across = surface.point[:2] / (1 + np.maximum(surface.point[2], 0))
        skin_x, skin_y = SKIN_ROWS * (0.5 + 0.35 * across)
        colour = cv2.remap(skin, skin_x, skin_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        # Light spreads inside a polyp, so its sides are less dark than their slope would make them.
        light = _light(_beam(u, v), 0.25 + 0.7 * surface.facing, distance)
        glint = np.clip(60 * (surface.facing + colour[..., 3] / 5000 - 1.006), 0, 1)
        lit = colour[..., :3] * np.dstack(self._gains(light / exposure)) + 255 * glint[..., None]

        # Its foot merges into the wall.
        cover = cv2.blur(np.clip((behind - distance) / (0.35 * polyp.radius), 0, 1), (2, 2))[..., None]
        rgb[window] = cover * np.minimum(lit, 255) + (1 - cover) * rgb[window]
        distances[window] = distance

    def _gains(self, exposed: np.ndarray) -> list[np.ndarray]:
        """Of red, green and blue."""
        brightness = 0.06 + 1.22 * (exposed / (1 + exposed)) ** 0.75
        return [brightness**power for power in self._optics.shadows]

    def _enlarge(self, grid: np.ndarray) -> np.ndarray:
        return cv2.resize(grid, self._drawn)

    def _scale(self, image: np.ndarray, gains: np.ndarray) -> np.ndarray:
        return cv2.multiply(image, self._enlarge((gains * 170).round().astype(np.uint8)), scale=1 / 170)


def _beam(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    return 1 - 0.2 * (u**2 + v**2)


def _light(beam: np.ndarray, facing: np.ndarray, distance: np.ndarray) -> np.ndarray:
    return beam * (0.25 + facing) / (0.8 + distance**2) * np.maximum(1 - distance / FAR, 0)
