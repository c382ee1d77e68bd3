"""Video files: MP4, MOV, 3GP, MKV, WebM, AVI, FLV, MPEG-TS and PS, WMV, MXF, DV, Ogg and bare streams."""

from collections.abc import Callable
from pathlib import Path

from evm_adapters.sources._files import kind_of_file
from evm_platform.examination.clips import Clip
from evm_platform.examination.source import Source


class VideoSource(Source):
    def claims(self, location: str) -> bool:
        return kind_of_file(location) == "video"

    def open(self, location: str, open_other: Callable[[str], list[Clip]]) -> list[Clip]:
        from evm_adapters.sources.stored.clip import VideoClip

        return [VideoClip(Path(location))]
