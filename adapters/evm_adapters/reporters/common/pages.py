"""Self-contained pages: one frame and style, pictures inside the file, and users' text always escaped."""

import base64
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from evm_adapters.reporters.common.wording import DISCLAIMER, clock, counted, date, minute, percent, person, when
from evm_platform import __version__
from evm_platform.details.wording import caption, extent_in_words, side_by_side
from evm_platform.examination.frames import resize

TEMPLATES = Path(__file__).with_name("templates")
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a4c93", "#7f7f19")
"""Okabe and Ito's colours, which most colour-blind readers tell apart, with two that show better on white."""
JPEG_QUALITY = 85


def render_page(template: Path, **values: Any) -> str:
    """Fill a template, which may be in any folder and begins with {% extends "page.html" %}."""
    environment = Environment(
        loader=FileSystemLoader([template.parent, TEMPLATES]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters = clock, colour, counted, date, image_uri, jpeg_uri, minute, percent, person, when
    of_details = caption, extent_in_words, side_by_side
    environment.filters.update({function.__name__: function for function in (*filters, *of_details)})
    return environment.get_template(template.name).render(evm_version=__version__, disclaimer=DISCLAIMER, **values)


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def jpeg_uri(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


def image_uri(image: np.ndarray, side: int | None = None) -> str:
    """An image as a URL that holds it."""
    return jpeg_uri(as_jpeg(image, side))


def as_jpeg(image: np.ndarray, side: int | None = None) -> bytes:
    """A grey or RGB uint8 image, no longer than `side` if that is given."""
    if side and (scale := side / max(image.shape[:2])) < 1:
        image = resize(image, (max(1, round(scale * image.shape[1])), max(1, round(scale * image.shape[0]))))
    stored = cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.ndim == 3 else image
    return cv2.imencode(".jpg", stored, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
