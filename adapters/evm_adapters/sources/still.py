"""Stills: PNG, JPEG, TIFF, BMP, WebP, PNM and JPEG 2000."""

from collections.abc import Callable
from pathlib import Path

from evm_adapters.sources._files import looks_like
from evm_platform.examination.clips import Clip
from evm_platform.examination.source import Source

SUFFIXES = "png jpg jpeg tif tiff bmp webp ppm pgm jp2"
SIGNATURE = rb"\x89PNG|\xff\xd8\xff"


class StillSource(Source):
    def claims(self, location: str) -> bool:
        return looks_like(location, SUFFIXES, SIGNATURE)

    def open(self, location: str, open_other: Callable[[str], list[Clip]]) -> list[Clip]:
        from evm_adapters.sources.stored.still import StillClip

        return [StillClip(Path(location))]
