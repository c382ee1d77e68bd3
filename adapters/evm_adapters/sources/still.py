"""Stills: PNG, JPEG, GIF, AVIF, TIFF, BMP, WebP, PNM and JPEG 2000."""

from collections.abc import Callable
from pathlib import Path

from evm_adapters.sources._files import kind_of_file
from evm_platform.examination.clips import Clip
from evm_platform.examination.source import Source


class StillSource(Source):
    def claims(self, location: str) -> bool:
        return kind_of_file(location) == "still"

    def open(self, location: str, open_other: Callable[[str], list[Clip]]) -> list[Clip]:
        from evm_adapters.sources.stored.still import StillClip, is_motion_jpeg

        if is_motion_jpeg(Path(location)):
            from evm_adapters.sources.stored.clip import VideoClip

            return [VideoClip(Path(location))]
        return [StillClip(Path(location))]
