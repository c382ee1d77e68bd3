"""The wall of the tube, unrolled: columns run round it and rows along it. Lengths are in tube radii."""

from dataclasses import dataclass, replace
from typing import Literal

import cv2
import numpy as np

Light = Literal["white", "narrow"]

AROUND = 1024
PIXELS_PER_RADIUS = AROUND / (2 * np.pi)
SKIN_ROWS = 256

# The colours of bloodless squamous and columnar mucosa, and how strongly blood absorbs each channel.
PALETTES = {
    "white": ((238, 176, 160), (222, 116, 90), (0.30, 1.05, 0.90)),
    "narrow": ((158, 208, 190), (156, 132, 108), (0.75, 1.35, 1.35)),
}
# Trunks for each square radius, their length, and their width in pixels.
VESSELS = ((0.9, 1.3, 4), (5.0, 0.55, 2))


@dataclass(frozen=True)
class Mucosa:
    """What sets one patient's lining apart."""

    tint: tuple[float, float, float] = (1, 1, 1)
    vessels: float = 1
    """How dense they are, against the usual."""
    pattern: float = 1
    """How strongly vessels, mottling and patches show, from 0 to 1."""

    @classmethod
    def of_any_patient(cls, random: np.random.Generator) -> "Mucosa":
        """From pale pink to orange and brown, and from few vessels to many."""
        red = random.uniform(0.82, 1.05)
        green = red * random.uniform(0.8, 1.1)
        return cls((red, green, green * random.uniform(0.62, 1.12)), float(np.exp(random.uniform(-1.4, 0.7))))


USUAL = Mucosa()


@dataclass(frozen=True)
class Tissue:
    columnar: np.ndarray
    """1 in the salmon patches of Barrett's mucosa, 0 elsewhere."""
    blood: np.ndarray
    """The detail: vessels and mottling."""
    mucosa: Mucosa = USUAL

    @classmethod
    def grow(cls, random: np.random.Generator, length: float, mucosa: Mucosa = USUAL) -> "Tissue":
        rows = round(length * PIXELS_PER_RADIUS)
        tongues = noise(random, rows, 0.75, stretch=1.8) + 0.3 * noise(random, rows, 0.22)
        borders = tongues + 0.08 * noise(random, rows, 0.06) - 0.45
        columnar = np.clip(7 * mucosa.pattern**2 * borders, 0, 1) * mucosa.pattern
        return cls(columnar, cls.detail(random, columnar, mucosa), mucosa)

    @classmethod
    def of_a_polyp(cls, random: np.random.Generator, mucosa: Mucosa) -> "Tissue":
        """Mostly near the wall's colour, sometimes deep red; smooth, pitted or furrowed."""
        columnar = np.full((SKIN_ROWS, AROUND), 0.7 * random.random() ** 3, np.float32)
        grain = noise(random, SKIN_ROWS, random.uniform(0.05, 0.11))
        smooth, pitted, furrowed = 0.1 * grain, np.clip(grain - 0.5, 0, 1), np.exp(-8 * grain**2)
        surface = (smooth, pitted, furrowed)[random.integers(3)] * random.uniform(0.1, 0.3) * mucosa.pattern**0.5
        blotches = random.uniform(0.02, 0.1) * noise(random, SKIN_ROWS, 0.3)
        redness = 0.55 * random.random() ** 4 - 0.03
        blood = 0.4 * cls.detail(random, columnar, mucosa) + surface + blotches + redness
        red, green, blue = (mucosa.tint * random.uniform((0.97, 0.96, 0.92), 1.05)).tolist()
        return cls(columnar, blood, replace(mucosa, tint=(red, green, blue)))

    @staticmethod
    def detail(random: np.random.Generator, columnar: np.ndarray, mucosa: Mucosa) -> np.ndarray:
        rows = len(columnar)
        blood = 0.12 + 0.05 * noise(random, rows, 0.3) + 0.035 * mucosa.pattern * noise(random, rows, 0.09)
        blood += (0.025 + 0.035 * columnar) * mucosa.pattern * noise(random, rows, 0.028)
        showing = np.clip(0.36 + 0.13 * noise(random, rows, 0.2), 0.05, 1) * (1 - 0.35 * columnar) / 255
        for density, length, width in VESSELS:
            lines = vessels(random, rows, density * mucosa.vessels, length, width)
            blood += showing * mucosa.pattern * cv2.GaussianBlur(lines, (0, 0), 0.45 * width)
        return blood

    def changed(self, random: np.random.Generator, share: float) -> "Tissue":
        """Months later: the patches stay, and over a share of the area the detail is new."""
        if not share:
            return self
        areas = noise(random, len(self.blood), 0.3)
        new = np.clip(0.5 + 4 * (np.quantile(areas[::8, ::8], share) - areas), 0, 1)
        return replace(self, blood=self.blood + new * (self.detail(random, self.columnar, self.mucosa) - self.blood))

    def scarred(self, random: np.random.Generator, places: np.ndarray, radius: float) -> "Tissue":
        """With a pale scar, and nothing of what was there, round each (angle, depth)."""
        rows = len(self.blood)
        outside = np.ones((rows, AROUND), np.float32)
        for angle, depth in places.tolist():
            outside = np.minimum(outside, distances(rows, angle, depth))
        scar = np.clip(8 * (radius - outside + 0.05 * noise(random, rows, 0.15)) + 0.5, 0, 1)
        healed = 0.7 * self.detail(random, np.zeros_like(scar), self.mucosa) - 0.15
        rim = 1.2 * scar * (1 - scar)
        return replace(self, columnar=self.columnar * (1 - scar), blood=self.blood + scar * (healed - self.blood) + rim)

    def texture(self, random: np.random.Generator, light: Light, balance: tuple[float, float, float]) -> np.ndarray:
        """Rows x AROUND x 4: the colour in that light, and the gloss of the mucus, which is new each time."""
        squamous, columnar, absorption = (np.array(values) for values in PALETTES[light])
        blood = np.linspace(-0.3, 1.3, 256)
        bloodless = np.linspace(squamous, columnar, 64) * balance * self.mucosa.tint
        palette = np.clip(bloodless[:, None] * np.exp(-blood[:, None] * absorption), 0, 255).astype(np.uint8)
        column = (self.blood + 0.3) * (255 / 1.6)
        colour = cv2.remap(palette, column, self.columnar * 63, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
        ripples = 30 * self.mucosa.pattern * noise(random, len(colour), 0.035)
        gloss = 98 + ripples + 24 * noise(random, len(colour), 0.16)
        return cv2.merge([colour, np.clip(gloss, 0, 255).astype(np.uint8)])


def noise(random: np.random.Generator, rows: int, size: float, stretch: float = 1) -> np.ndarray:
    """Smooth noise with blobs of that size, which joins up round the tube."""
    columns = round(2 * np.pi / size)
    margin = round(2 * AROUND / columns)
    cells = random.standard_normal((2 + round(rows / PIXELS_PER_RADIUS / size / stretch), columns), np.float32)
    wrapped = cv2.copyMakeBorder(cells, 0, 0, 2, 2, cv2.BORDER_WRAP)
    return cv2.resize(wrapped, (AROUND + 2 * margin, rows), interpolation=cv2.INTER_CUBIC)[:, margin:-margin]


def distances(rows: int, angle: float, depth: float) -> np.ndarray:
    """From a place to each pixel of the wall."""
    angles, depths = (np.arange(count, dtype=np.float32) / PIXELS_PER_RADIUS for count in (AROUND, rows))
    across = (angles - angle + np.pi) % (2 * np.pi) - np.pi
    return np.hypot(across, depths[:, None] - depth)


def vessels(random: np.random.Generator, rows: int, density: float, length: float, width: int) -> np.ndarray:
    """Winding trunks that branch twice, thinner and shorter each time."""
    steps = 24
    count = max(1, round(density * rows * AROUND / PIXELS_PER_RADIUS**2))
    starts, headings = random.uniform(0, (AROUND, rows), (count, 2)), random.normal(np.pi / 2, 0.9, count)
    canvas = np.zeros((rows, AROUND), np.uint8)
    for generation in range(3):
        bends = random.normal(0, 0.3, (len(starts), steps))
        courses = headings[:, None] + 0.6 * bends.cumsum(axis=1) + bends
        step = length * PIXELS_PER_RADIUS / steps * 0.55**generation
        paths = starts[:, None] + step * np.stack([np.cos(courses), np.sin(courses)], axis=2).cumsum(axis=1)
        for shift in (-AROUND, 0, AROUND):
            lines = list(np.add(paths, (shift, 0)).round().astype(np.int32))
            cv2.polylines(canvas, lines, False, 255 - 30 * generation, max(1, width - generation))
        parents = np.repeat(np.arange(len(paths)), 2)
        forks = random.integers(4, steps, len(parents))
        starts, headings = paths[parents, forks], courses[parents, forks] + random.choice([-0.8, 0.8], len(parents))
    return canvas
