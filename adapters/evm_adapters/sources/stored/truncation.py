"""Tells from a container's own structure that its end is missing. FFmpeg would play it as a shorter video."""

import io
import re
from typing import BinaryIO

TAIL_BYTES = 1 << 17
DV_FRAME_BYTES = 120_000, 144_000
MOST_CHUNKS = 1_000_000


def is_cut_short(file: BinaryIO, format_name: str) -> bool:
    check = _CHECKS.get(format_name.partition(",")[0])
    return check is not None and check(file, file.seek(0, io.SEEK_END))


def _read(file: BinaryIO, position: int, length: int) -> bytes:
    file.seek(position)
    return file.read(length)


def _mp4(file: BinaryIO, size: int) -> bool:
    position = 0
    for _ in range(MOST_CHUNKS):
        header = _read(file, position, 16)
        length, kind = int.from_bytes(header[:4]), header[4:8]
        if length == 1:
            length = int.from_bytes(header[8:])
        if length < 8:
            break
        position += length
        if position >= size:
            return kind == b"moof" or (position > size and kind in (b"mdat", b"moov"))
    return False


def _avi(file: BinaryIO, size: int) -> bool:
    position = 0
    while position < size and (header := _read(file, position, 8)).startswith(b"RIFF"):
        position += 8 + int.from_bytes(header[4:], "little")
    return position > size


def _matroska(file: BinaryIO, size: int) -> bool:
    head = _read(file, 0, 256)
    segment = re.search(rb"\x18\x53\x80\x67.", head, re.DOTALL)
    if segment is None:
        return False
    start = segment.end() - 1
    width = 9 - head[start].bit_length()
    unknown = (1 << 7 * width) - 1
    length = int.from_bytes(head[start : start + width]) & unknown
    return length != unknown and start + width + length > size


def _asf(file: BinaryIO, size: int) -> bool:
    properties = re.search(rb"\xa1\xdc\xab\x8c\x47\xa9\xcf\x11.{32}(.{8})", _read(file, 0, TAIL_BYTES), re.DOTALL)
    return properties is not None and int.from_bytes(properties[1], "little") > size


def _mxf(file: BinaryIO, size: int) -> bool:
    """The header partition says where the footer begins."""
    head = _read(file, 0, 64)
    fields = 17 + (head[16] - 0x80 if head[16] > 0x80 else 0)
    return head.startswith(b"\x06\x0e\x2b\x34") and int.from_bytes(head[fields + 24 : fields + 32]) >= size


def _dv(file: BinaryIO, size: int) -> bool:
    return all(size % frame_bytes for frame_bytes in DV_FRAME_BYTES)


def _transport_stream(file: BinaryIO, size: int) -> bool:
    """Its last packets are whole if their sync bytes stand at a regular distance from the end."""
    tail = _read(file, max(0, size - TAIL_BYTES), TAIL_BYTES)
    return not any(
        ending[-last::-spacing][:3] == b"GGG"
        for ending in (tail, tail.removesuffix(b"\0"))  # DICOM pads to an even length.
        for last, spacing in ((188, 188), (188, 192), (204, 204))
    )


def _program_stream(file: BinaryIO, size: int) -> bool:
    tail = _read(file, max(0, size - TAIL_BYTES), TAIL_BYTES)
    packets = list(re.finditer(rb"\0\0\x01[\xbd\xbe\xc0-\xef](..)", tail, re.DOTALL))
    return bool(packets) and packets[-1].end() + int.from_bytes(packets[-1][1]) > len(tail)


_CHECKS = {
    "mov": _mp4,
    "avi": _avi,
    "matroska": _matroska,
    "asf": _asf,
    "mxf": _mxf,
    "dv": _dv,
    "mpegts": _transport_stream,
    "mpeg": _program_stream,
}
