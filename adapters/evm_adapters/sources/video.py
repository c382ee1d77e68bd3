"""Video files: MP4, MOV, MKV, WebM, AVI, MPEG-TS and PS, WMV, MXF, DV and bare streams."""

from collections.abc import Callable
from pathlib import Path

from evm_adapters.sources._files import looks_like
from evm_platform.examination.clips import Clip
from evm_platform.examination.source import Source

SUFFIXES = "mp4 m4v mov mkv webm avi ts mts m2ts m2t mpg mpeg m2v vob wmv asf mxf dv h264 264 h265 265 hevc"
SIGNATURE = (
    rb"....ftyp(iso|mp4|avc|qt|M4V)|\x1a\x45\xdf\xa3|RIFF....AVI |\0\0\x01[\xba\xb3]|(....)?G[\0@].{186}G.{187}G"
)


class VideoSource(Source):
    def claims(self, location: str) -> bool:
        return looks_like(location, SUFFIXES, SIGNATURE)

    def open(self, location: str, open_other: Callable[[str], list[Clip]]) -> list[Clip]:
        from evm_adapters.sources.stored.clip import VideoClip

        return [VideoClip(Path(location))]
