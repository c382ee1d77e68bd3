"""Folders of stills and clips, plain or DICOM."""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from evm_adapters.sources._files import looks_like_dicom
from evm_platform.examination import UnknownSourceError
from evm_platform.examination.clips import Clip
from evm_platform.examination.source import Source

MACHINE_NAME = re.compile(r"\d+(\.\d+){2,}|[0-9a-f-]{16,}", re.IGNORECASE)
"""A UID or a hash, which says nothing about order."""


class FolderSource(Source):
    def claims(self, location: str) -> bool:
        return os.path.isdir(location)

    def open(self, location: str, open_other: Callable[[str], list[Clip]]) -> list[Clip]:
        """Only DICOM is taken from sub-folders: its identity shows whether it all belongs to one examination."""
        folder = Path(location)
        clips = [] if (folder / "DICOMDIR").exists() else _open_all(folder, folder.iterdir(), open_other)
        return clips or _open_all(
            folder, filter(lambda file: looks_like_dicom(str(file)), folder.rglob("*")), open_other
        )


def _open_all(folder: Path, files: Iterable[Path], open_file: Callable[[str], list[Clip]]) -> list[Clip]:
    opened = {}
    for file in sorted(files, key=_natural_order):
        hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
        if not hidden and (file.is_file() or not file.exists()):  # A broken link is a missing file, not a stray one.
            with suppress(UnknownSourceError):
                opened[file] = open_file(str(file))
    order = list(opened)
    if order and all(MACHINE_NAME.search(file.name) and looks_like_dicom(str(file)) for file in order):
        from evm_adapters.sources.stored.dicom import order_of

        order.sort(key=order_of)
    return [clip for file in order for clip in opened[file]]


def _natural_order(path: Path) -> tuple[list[int | str], Path]:
    """img2 before img10, and img before img-1."""
    parts = re.split(r"(\d+)", str(path.with_suffix("")).casefold())
    return [int(part) if part.isdecimal() else part for part in parts], path
