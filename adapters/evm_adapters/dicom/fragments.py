"""Finds the pixel data of a DICOM file, and reads it in place."""

import io
import struct
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import BinaryIO, cast

from evm_platform.examination.clips import MAX_FRAMES

Span = tuple[int, int]
"""An offset in the file, and a length."""

PIXEL_DATA, ITEM, END_OF_ITEMS = (0x7FE0, 0x0010), (0xFFFE, 0xE000), (0xFFFE, 0xE0DD)
UNDEFINED_LENGTH = 0xFFFFFFFF
MOST_FRAGMENTS = 2 * MAX_FRAMES


class DamagedDicomError(Exception):
    """The message continues "The file ...". The reader adds its name."""


def pixel_spans(file: BinaryIO, implicit_vr: bool, little_endian: bool) -> list[Span]:
    """The value of the Pixel Data element at which the file stands: all of it, or each fragment if encapsulated."""
    start = file.tell()
    size = file.seek(0, io.SEEK_END)
    file.seek(start + 4)
    implicit_vr = implicit_vr or file.read(2) not in (b"OB", b"OW", b"UN")  # Some writers state the wrong one.
    layout = ("<" if little_endian else ">") + ("HHI" if implicit_vr else "HH4xI")
    tag, (position, length) = _element(file, start, layout)
    if tag != PIXEL_DATA:
        raise DamagedDicomError("holds no pixel data that can be read")
    if length != UNDEFINED_LENGTH:
        if position + length > size:
            raise DamagedDicomError("is cut short")
        return [(position, length)]
    items: list[Span] = []
    while len(items) <= MOST_FRAGMENTS:
        tag, (position, length) = _element(file, position, "<HHI")
        if tag == END_OF_ITEMS:
            return [item for item in items[1:] if item[1]]  # The first item is the offset table.
        if tag != ITEM:
            raise DamagedDicomError("has damaged pixel data")
        items.append((position, length))
        position += length
    raise DamagedDicomError(f"has over {MOST_FRAGMENTS:,} fragments, which is the limit")


def _element(file: BinaryIO, position: int, layout: str) -> tuple[tuple[int, int], Span]:
    file.seek(position)
    header = file.read(struct.calcsize(layout))
    if len(header) < struct.calcsize(layout):
        raise DamagedDicomError("is cut short")
    group, element, length = struct.unpack(layout, header)
    return (group, element), (position + len(header), length)


def open_spans(path: Path, spans: Sequence[Span]) -> BinaryIO:
    """Parts of a file as one seekable file. A read never allocates more than is there, whatever length it asks for."""
    return cast(BinaryIO, _Joined(path.open("rb"), spans))


def open_whole(path: Path) -> BinaryIO:
    """For parsers that may ask for any length and any position."""
    return open_spans(path, [(0, path.stat().st_size)])


class _Joined(io.RawIOBase):
    def __init__(self, file: BinaryIO, spans: Sequence[Span]) -> None:
        self._file, self._spans, self._position = file, spans, 0
        self._starts = list(accumulate((length for _, length in spans), initial=0))

    def read(self, size: int = -1) -> bytes:
        end = self._starts[-1] if size < 0 else min(self._position + size, self._starts[-1])
        parts = []
        while self._position < end:
            index = bisect_right(self._starts, self._position) - 1
            stop = min(end, self._starts[index + 1])
            self._file.seek(self._spans[index][0] + self._position - self._starts[index])
            parts.append(self._file.read(stop - self._position))
            self._position = stop
        return b"".join(parts)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._starts[-1])[whence])
        return self._position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def close(self) -> None:
        self._file.close()
        super().close()
