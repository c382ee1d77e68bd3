"""The research cases that are folders of stills, and the places in them that nothing is fitted on."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from accuracy import rows

import evm_platform
from evm_platform.examination import open_examination
from evm_platform.reading import read_pictures
from evm_platform.sdk import Picture, Point

HELD_OUT = {
    "real-light": {"place-3", "place-7", "place-10", "place-12"},
    "real-dye": {"place-3", "place-6", "place-9"},
    "real-years": {f"eye-{number}" for number in range(3, 21, 3)},
    "real-stills": {"polyp-7", "polyp-19", "polyp-26"},
    "real-soft": {"polyp-3"},
}
"""These took no part in the design of matching by shape, nor in fitting its weights."""
TRUTHS = {"diagnostic": "diagnostic-truth.csv", "surveillance": "truth.csv"}


class Still(NamedTuple):
    picture: Picture
    site: str | None = None
    point: Point | None = None
    radius: float = 0
    """Both in the picture's pixels."""
    later: bool = True


def stills_of(case: Path) -> Iterator[Still]:
    host = evm_platform.Host.installed()
    for side, name in TRUTHS.items():
        truth, later = {int(row["frame"]): row for row in rows(case / name)}, side == "surveillance"
        for picture in read_pictures(open_examination(case / side, host)):
            number, placement = picture.moment.number, picture.placement
            if row := truth.get(number):
                point = placement.from_frame((float(row["x"]), float(row["y"])))
                radius = float(row["radius"]) / placement.scale_x
                yield Still(picture, row["site"], point, radius, later)
            else:
                yield Still(picture, later=later)


def without_the_site(still: Still) -> Iterator[Picture]:
    """Enlarged parts of a still that fill the field and leave out its site, the largest first."""
    picture, middle = still.picture, len(still.picture.mask) / 2
    for zoom, angle in product((1.3, 1.6, 1.9), np.linspace(0, 2 * np.pi, 16, endpoint=False)):
        centre = middle + 0.9 * middle * (1 - 1 / zoom) * np.array([np.cos(angle), np.sin(angle)])
        affine = np.column_stack([zoom * np.eye(2), middle - zoom * centre])
        mask = picture.mask & (cv2.warpAffine(picture.mask.view(np.uint8), affine, picture.mask.shape) > 0)
        nearest = np.linalg.norm(np.argwhere(mask)[::7, ::-1] - affine @ (*still.point, 1), axis=1).min()
        if mask.sum() > 0.85 * picture.mask.sum() and nearest > 0.9 * zoom * still.radius:
            rgb = cv2.warpAffine(picture.rgb, affine, mask.shape) * mask[..., None]
            yield Picture.from_array(rgb, mask, picture.moment)
