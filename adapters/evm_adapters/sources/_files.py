"""Tells what a file holds: from its first bytes, or from its suffix where those say nothing."""

import os
import re
from pathlib import Path
from typing import Literal

Kind = Literal["dicom", "itk", "still", "video"]

HEAD_BYTES = 512
SIGNATURES: dict[Kind, tuple[bytes, ...]] = {
    "dicom": (
        rb".{128}DICM",
        rb"\x08\0[\0\x05\x08\x16]\0(.\0\0\0|UL|CS|UI)",  # Old files begin with an element of group 8.
    ),
    "itk": (rb"NRRD000", rb"ObjectType *= *Image"),
    "still": (
        rb"\x89PNG",
        rb"\xff\xd8\xff",
        rb"GIF8[79]a",
        rb"II[*+]\0|MM\0[*+]",
        rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
        rb"RIFF....WEBP",
        rb"P[1-6]\s+(#|\d+\s+\d+\s)",
        rb"\0\0\0\x0c(jP  |JXL )|\xff\x4f\xff\x51",
        rb"....ftyp(avi[fs]|hei[cxms]|hev[cx]|mif1|msf1)",
    ),
    "video": (
        rb"....(ftyp|moov|mdat)|\0...(wide|free)",
        rb"\x1a\x45\xdf\xa3",  # Matroska
        rb"RIFF....AVI ",
        rb"\0\0\x01[\xba\xb3\xb0]",  # MPEG-PS, and bare MPEG-2 and MPEG-4
        rb"\0\0\0\x01(\x09|[\x27\x47\x67]|[\x40\x46]\x01)",  # Bare H.264 and HEVC
        rb"(....)?G[\0@].{186}(....)?G.{187}(....)?G",  # MPEG-TS
        rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11",  # ASF
        rb"\x06\x0e\x2b\x34\x02\x05\x01\x01",  # MXF
        rb"\x1f\x07\0[\x3f\xbf]",  # DV
        rb"FLV\x01|OggS\0|\.RMF|DKIF|YUV4MPEG2 |nut/multimedia",
        rb"(?i)--[^\n]*\ncontent-type: *image/jpeg",  # A network camera's Motion JPEG
    ),
}
SUFFIXES: dict[Kind, str] = {
    "dicom": "dcm dicom",
    "itk": "mha mhd nrrd nhdr",
    "still": "png jpg jpeg gif tif tiff bmp webp ppm pgm jp2 avif heic heif jxl",
    "video": "mp4 m4v mov 3gp 3g2 mkv webm avi flv f4v ts mts m2ts m2t mpg mpeg m2v vob wmv asf mxf dv ogv "
    "h264 264 h265 265 hevc mjpeg mjpg",
}
"""A file with one of these that cannot be read is damaged, and no stray."""


def kind_of_file(location: str | Path) -> Kind | None:
    if not os.path.isfile(location):
        return None
    with open(location, "rb") as file:
        head = file.read(HEAD_BYTES)
    for kind, signatures in SIGNATURES.items():
        if any(re.match(signature, head, re.DOTALL) for signature in signatures):
            return kind
    suffix = Path(location).suffix[1:].lower()
    return next((kind for kind, suffixes in SUFFIXES.items() if suffix in suffixes.split()), None)
