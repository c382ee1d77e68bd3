"""MetaImage and NRRD sequences, through SimpleITK."""

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from evm_adapters.sources._files import kind_of_file
from evm_platform.base.errors import EvmError
from evm_platform.examination.clips import Clip
from evm_platform.examination.source import Source


class ItkSource(Source):
    def claims(self, location: str) -> bool:
        return kind_of_file(location) == "itk"

    def open(self, location: str, open_other: Callable[[str], list[Clip]]) -> list[Clip]:
        if find_spec("SimpleITK") is None:
            raise EvmError(f"Reading {location} needs SimpleITK. Install it with: pip install '.[itk]'")
        from evm_adapters.sources.stored.itk import ItkClip

        return [ItkClip(Path(location))]
