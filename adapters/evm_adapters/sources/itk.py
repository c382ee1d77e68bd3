"""MetaImage and NRRD sequences, through SimpleITK."""

from collections.abc import Callable
from pathlib import Path

from evm_adapters.sources._files import kind_of_file
from evm_platform.examination.clips import Clip
from evm_platform.examination.source import Source


class ItkSource(Source):
    def claims(self, location: str) -> bool:
        return kind_of_file(location) == "itk"

    def open(self, location: str, open_other: Callable[[str], list[Clip]]) -> list[Clip]:
        from evm_adapters.sources.stored.itk import ItkClip

        return [ItkClip(Path(location))]
