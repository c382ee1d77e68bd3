"""The lining of a Barrett's oesophagus: tongues and islands of columnar mucosa in pale squamous mucosa."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import cv2
import numpy as np

from evm_adapters.phantom.tissue import AROUND, PIXELS_PER_RADIUS, Light, Mucosa, Tissue, distances, noise, vessels

BESIDE_A_BORDER = 0.1
"""A border passes each site within this many radii, both round and along the tube."""
BORDER_REACH = 0.9
"""How far from a site the tongues give way, so that a border passes it."""
FINE_SIZE = 3.0
"""The sigma that parts fine detail from coarse, in pixels of the texture."""
ACETIC_WHITENING = 0.6
"""How far acetic acid takes the colour of columnar mucosa towards that of squamous mucosa."""


class Appearance(NamedTuple):
    """How the lining shows in one light."""

    squamous: tuple[int, int, int]
    columnar: tuple[int, int, int]
    absorption: tuple[float, float, float]
    """How strongly blood darkens red, green and blue."""
    fine: float
    """The contrast of the pits and thin vessels at the surface."""
    coarse: float
    """The contrast of the mottling beneath it."""
    scatter: float
    """Light that goes deeper blurs the borders: a sigma, in pixels of the texture."""
    rim: float
    """How much brighter the squamous mucosa is at its edge."""
    shadows: tuple[float, float, float]
    """How fast red, green and blue fall with the light."""


APPEARANCES = {
    "white": Appearance(
        squamous=(232, 160, 140),
        columnar=(224, 118, 90),
        absorption=(0.3, 1.0, 1.0),
        fine=0.12,
        coarse=1.1,
        scatter=2,
        rim=0.1,
        shadows=(0.95, 1.3, 1.35),
    ),
    "narrow": Appearance(
        squamous=(170, 188, 166),
        columnar=(128, 118, 94),
        absorption=(0.85, 1.25, 1.25),
        fine=1.1,
        coarse=0.1,
        scatter=0.4,
        rim=0.45,
        shadows=(1.15, 1.08, 1.15),
    ),
}


@dataclass(frozen=True)
class Barrett(Tissue):
    acetic: bool = False

    @classmethod
    def round_sites(cls, random: np.random.Generator, length: float, mucosa: Mucosa, places: np.ndarray) -> Self:
        """Squamous above the sites and columnar below them, with a border close to each (angle, depth)."""
        rows = round(length * PIXELS_PER_RADIUS)
        depths = np.arange(rows, dtype=np.float32)[:, None] / PIXELS_PER_RADIUS
        beyond_sites = depths - np.clip(depths, *np.quantile(places[:, 1], (0, 1)).tolist())
        tongues = 0.8 * beyond_sites + 0.8 * noise(random, rows, 0.9, stretch=2)
        islands = random.uniform(0.25, 0.6) * noise(random, rows, 0.3, stretch=1.5)
        ragged = random.uniform(0.06, 0.16) * (noise(random, rows, 0.11) + 0.35 * noise(random, rows, 0.04))
        beside_sites = places + random.uniform(-BESIDE_A_BORDER, BESIDE_A_BORDER, places.shape)
        level = _zero_at(beside_sites, tongues + islands + ragged)
        columnar = cv2.GaussianBlur((level > 0).astype(np.float32), (0, 0), 0.9)
        return cls(columnar, cls.detail(random, columnar, mucosa), mucosa)

    @staticmethod
    def detail(random: np.random.Generator, columnar: np.ndarray, mucosa: Mucosa) -> np.ndarray:
        """Mottling and thin vessels everywhere, and pits and ridges in the columnar mucosa."""
        rows = len(columnar)
        ridges = np.exp(-3 * noise(random, rows, 0.021) ** 2) - 0.4
        ridges *= np.clip(0.3 + 0.1 * noise(random, rows, 0.35), 0, 1)
        thin = cv2.GaussianBlur(vessels(random, rows, 6 * mucosa.vessels, 0.6, 1), (0, 0), 0.9) / np.float32(255)
        thin *= np.clip(0.15 + 0.15 * noise(random, rows, 0.5), 0, 1)
        grain = 0.02 * noise(random, rows, 0.02)
        mottling = (0.035 + 0.03 * columnar) * noise(random, rows, 0.08)
        return mucosa.pattern * (columnar * ridges + thin + grain + mottling)

    def texture(self, random: np.random.Generator, light: Light, balance: tuple[float, float, float]) -> np.ndarray:
        """Only the borders and the detail last. Flush, mucus and gloss are new each time."""
        rows, appearance = len(self.blood), APPEARANCES[light]
        redness = cv2.GaussianBlur(self.columnar, (0, 0), appearance.scatter) * random.uniform(0.75, 1.1)
        coarse = cv2.GaussianBlur(self.blood, (0, 0), FINE_SIZE)
        detail = appearance.coarse * coarse + appearance.fine * (self.blood - coarse)
        if self.acetic:
            # The surface turns opaque: its relief stands out in any light, and the vessels beneath it fade.
            redness = redness * (1 - ACETIC_WHITENING)
            detail = 0.9 * self.columnar * self.blood
        flush = 0.07 * noise(random, rows, 0.6) + 0.02 * noise(random, rows, 0.14)
        rim = appearance.rim * np.maximum(cv2.GaussianBlur(self.columnar, (0, 0), 3) - self.columnar, 0)
        mucus = 0.06 * np.clip(noise(random, rows, 0.07, stretch=3) + noise(random, rows, 0.5) - 1.3, 0, 1)
        blood = detail + flush - rim - mucus

        gains = np.multiply(balance, self.mucosa.tint) * random.uniform(0.97, 1.03, 3) * random.uniform(0.85, 1.05)
        channels = [
            gain * (squamous + redness * (columnar - squamous)) * np.exp(-absorption * blood)
            for gain, squamous, columnar, absorption in zip(
                gains.tolist(), appearance.squamous, appearance.columnar, appearance.absorption, strict=True
            )
        ]
        gloss = 92 + 22 * noise(random, rows, 0.025) + 21 * noise(random, rows, 0.25)
        return np.clip(cv2.merge([*channels, gloss]), 0, 255).astype(np.uint8)


def _zero_at(places: np.ndarray, level: np.ndarray) -> np.ndarray:
    """The level, raised or lowered smoothly so that it is zero at each (angle, depth)."""
    columns, rows = (places * PIXELS_PER_RADIUS).round().astype(int).T
    pixels = rows, columns % AROUND

    def bump(place: list[float]) -> np.ndarray:
        return np.maximum(1 - (distances(len(level), *place) / BORDER_REACH) ** 2, 0) ** 3

    heights = np.linalg.solve(np.transpose([bump(place)[pixels] for place in places.tolist()]), level[pixels])
    return level - sum(height * bump(place) for height, place in zip(heights, places.tolist(), strict=True))
