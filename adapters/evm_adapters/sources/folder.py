"""Folders of stills and clips, plain or DICOM."""

import os
from collections.abc import Callable
from pathlib import Path

from evm_platform.examination.clips import Clip
from evm_platform.examination.source import Source


class FolderSource(Source):
    def claims(self, location: str) -> bool:
        return os.path.isdir(location)

    def open(self, location: str, open_other: Callable[[str], list[Clip]]) -> list[Clip]:
        from evm_adapters.sources.stored.folder import open_folder

        return open_folder(Path(location), open_other)
