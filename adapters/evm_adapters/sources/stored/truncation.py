"""Tells from a container's own structure that its end is missing. FFmpeg plays it as a shorter video."""

import io
import re
from collections.abc import Iterator
from typing import BinaryIO

TAIL_BYTES = 1 << 17
DV_FRAME_BYTES = 120_000, 144_000
MOST_CHUNKS = 1_000_000
MATROSKA_SEGMENT = b"\x18\x53\x80\x67"


def is_cut_short(file: BinaryIO, format_name: str) -> bool:
    check = _CHECKS.get(format_name.partition(",")[0])
    return check is not None and check(file, file.seek(0, io.SEEK_END))


def lacks_its_index(file: BinaryIO) -> bool:
    """Whether it is an MP4 without the box that says where its frames are. Most recorders write that last."""
    size = file.seek(0, io.SEEK_END)
    boxes = dict(_mp4_boxes(file, size))
    return b"ftyp" in boxes and boxes.get(b"moov", size + 1) > size


def _read(file: BinaryIO, position: int, length: int) -> bytes:
    file.seek(position)
    return file.read(length)


def _mp4_boxes(file: BinaryIO, size: int) -> Iterator[tuple[bytes, int]]:
    """Each top-level box's kind, and where it ends."""
    position = 0
    for _ in range(MOST_CHUNKS):
        header = _read(file, position, 16)
        length, kind = int.from_bytes(header[:4]), header[4:8]
        if length == 1:
            length = int.from_bytes(header[8:])
        if length < 8 or position >= size:
            return
        position += length
        yield kind, position


def _mp4(file: BinaryIO, size: int) -> bool:
    return any(
        (kind == b"moof" and end >= size) or (kind in (b"mdat", b"moov") and end > size)
        for kind, end in _mp4_boxes(file, size)
    )


def _avi(file: BinaryIO, size: int) -> bool:
    position = 0
    while position < size and (header := _read(file, position, 8)).startswith(b"RIFF"):
        position += 8 + int.from_bytes(header[4:], "little")
    return position > size


def _matroska(file: BinaryIO, size: int) -> bool:
    """Steps over each element, or into it where a recorder has not gone back to fill in its length."""
    position = 0
    for _ in range(MOST_CHUNKS):
        header = _read(file, position, 12).ljust(12, b"\x80")
        if position >= size or header[0] < 0x10:
            break
        start = 9 - header[0].bit_length()
        width = 9 - header[start].bit_length()
        unknown = (1 << 7 * width) - 1
        length = int.from_bytes(header[start : start + width]) & unknown
        position += start + width + (0 if length == unknown else length)
        if header.startswith(MATROSKA_SEGMENT) and length != unknown:
            break
    return position > size


def _asf(file: BinaryIO, size: int) -> bool:
    properties = re.search(rb"\xa1\xdc\xab\x8c\x47\xa9\xcf\x11.{32}(.{8})", _read(file, 0, TAIL_BYTES), re.DOTALL)
    return properties is not None and int.from_bytes(properties[1], "little") > size


def _mxf(file: BinaryIO, size: int) -> bool:
    """The header partition says where the footer begins."""
    head = _read(file, 0, 64)
    fields = 17 + (head[16] - 0x80 if head[16] > 0x80 else 0)
    return head.startswith(b"\x06\x0e\x2b\x34") and int.from_bytes(head[fields + 24 : fields + 32]) >= size


def _flv(file: BinaryIO, size: int) -> bool:
    """Each tag is followed by its length, which is 11 more than the length in its header."""
    length = int.from_bytes(_read(file, size - 4, 4))
    return length > size - 4 or int.from_bytes(_read(file, size - 4 - length, 4)[1:]) + 11 != length


def _motion_jpeg(file: BinaryIO, size: int) -> bool:
    return not _read(file, max(0, size - TAIL_BYTES), TAIL_BYTES).rstrip(b"\0\xff\r\n").endswith(b"\xff\xd9")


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
    "flv": _flv,
    "mjpeg": _motion_jpeg,
    "jpeg_pipe": _motion_jpeg,
    "mpegts": _transport_stream,
    "mpeg": _program_stream,
}
