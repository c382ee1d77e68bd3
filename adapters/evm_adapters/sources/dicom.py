"""DICOM files: MPEG-2, H.264 and HEVC video, and JPEG, RLE and uncompressed frames."""

from collections.abc import Callable
from pathlib import Path

from evm_adapters.sources._files import kind_of_file
from evm_platform.examination.clips import Clip
from evm_platform.examination.source import Source


class DicomSource(Source):
    # A DICOM file under another suffix must not lose its patient.
    priority = 10

    def claims(self, location: str) -> bool:
        return kind_of_file(location) == "dicom"

    def open(self, location: str, open_other: Callable[[str], list[Clip]]) -> list[Clip]:
        from evm_adapters.sources.stored.dicom import open_dicom

        return [open_dicom(Path(location))]
