"""DICOM files: MPEG-2, H.264 and HEVC video, and JPEG, RLE and uncompressed frames."""

from collections.abc import Callable
from pathlib import Path

from evm_adapters.sources._files import looks_like_dicom
from evm_platform.examination.clips import Clip
from evm_platform.examination.source import Source


class DicomSource(Source):
    # A DICOM file under another suffix must not lose its patient.
    priority = 10

    def claims(self, location: str) -> bool:
        return looks_like_dicom(location)

    def open(self, location: str, open_other: Callable[[str], list[Clip]]) -> list[Clip]:
        from evm_adapters.sources.stored.dicom import open_dicom

        return [open_dicom(Path(location))]
