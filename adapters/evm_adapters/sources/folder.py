"""Folders of stills and clips, plain or DICOM."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from evm_platform.examination import Clip, UnknownSourceError
from evm_platform.protocols import Source


class FolderSource(Source):
    def claims(self, location: str) -> bool:
        return os.path.isdir(location)

    def open(self, location: str, open_other: Callable[[str], list[Clip]]) -> list[Clip]:
        clips = []
        for file in sorted(Path(location).iterdir(), key=natural_order):
            if file.is_file() and not file.name.startswith("."):
                with suppress(UnknownSourceError):
                    clips += open_other(str(file))
        return clips


def natural_order(path: Path) -> list[int | str]:
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", path.name.casefold())]
