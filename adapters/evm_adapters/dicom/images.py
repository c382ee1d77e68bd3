"""Writes endoscopic image objects, copying their pixel data a piece at a time."""

import struct
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from pydicom import Dataset, uid

from evm_adapters.dicom import codes
from evm_adapters.dicom.objects import code_sequence, dataset, new_object, write
from evm_platform.base.files import atomic_file
from evm_platform.examination.clips import DicomObject
from evm_platform.examination.identity import Patient, Study

PIECE = 1 << 20
UNDEFINED_LENGTH = 0xFFFFFFFF
PIXEL_DATA, ITEM, END_OF_ITEMS = b"\xe0\x7f\x10\x00OB\0\0", b"\xfe\xff\x00\xe0", b"\xfe\xff\xdd\xe0"
STILL_SERIES, VIDEO_SERIES = 801, 802

COMPRESSION_METHODS = {
    uid.JPEGBaseline8Bit: "ISO_10918_1",
    uid.MPEG2MPML: "ISO_13818_2",
    uid.MPEG2MPHL: "ISO_13818_2",
    uid.MPEG4HP41: "ISO_14496_10",
    uid.MPEG4HP422D: "ISO_14496_10",
    uid.HEVCMP51: "ISO_23008_2",
    uid.HEVCM10P51: "ISO_23008_2",
}
COLOUR_SPACES = {uid.ExplicitVRLittleEndian: "RGB", uid.JPEGBaseline8Bit: "YBR_FULL_422"}
MAX_FRAGMENT = 2**32 - 2
FRAGMENTABLE = {
    uid.MPEG2MPML: uid.MPEG2MPMLF,
    uid.MPEG2MPHL: uid.MPEG2MPHLF,
    uid.MPEG4HP41: uid.MPEG4HP41F,
    uid.MPEG4HP422D: uid.MPEG4HP422DF,
}
"""What a stream's syntax becomes when one fragment cannot hold it. HEVC's allow several as they are."""


@dataclass(frozen=True)
class PixelData:
    """Encoded frames, waiting in a file."""

    syntax: uid.UID
    file: IO[bytes]
    lengths: list[int]
    """The bytes of each JPEG frame, or else of the whole."""
    width: int
    height: int
    frames: int = 1
    fps: float = 1.0
    aspect: float = 1.0
    lossy: bool = True


def image_header(patient: Patient, study: Study, uids: DicomObject, number: int) -> Dataset:
    return new_object(
        patient,
        study,
        uids,
        Modality="ES",
        SeriesNumber=STILL_SERIES if uids.sop_class_uid == uid.VLEndoscopicImageStorage else VIDEO_SERIES,
        InstanceNumber=number,
        ImageType=["DERIVED", "SECONDARY"],
        PatientOrientation="",
        ImageLaterality="",
        AcquisitionContextSequence=[],
        # A video must name a region. Where the source does not, this code claims nothing.
        AnatomicRegionSequence=code_sequence(study.region or codes.BODY_STRUCTURE),
        **({"BodyPartExamined": study.body_part} if study.body_part else {}),
    )


def write_image(header: Dataset, pixels: PixelData, path: Path) -> None:
    header.update(_pixel_attributes(pixels))
    if header.SOPClassUID == uid.VideoEndoscopicImageStorage:
        header.update(_cine_attributes(pixels))
    fragments = [
        min(MAX_FRAGMENT, length - start) for length in pixels.lengths for start in range(0, length, MAX_FRAGMENT)
    ]
    syntax = FRAGMENTABLE.get(pixels.syntax, pixels.syntax) if len(fragments) > 1 else pixels.syntax
    pixels.file.seek(0)
    with atomic_file(path) as file:
        write(header, file, syntax)
        if not syntax.is_encapsulated:
            _copy_value(PIXEL_DATA, fragments[0], pixels.file, file)
            return
        file.write(PIXEL_DATA + struct.pack("<I", UNDEFINED_LENGTH))
        # The first item is the offset table, which stays empty.
        for length in (0, *fragments):
            _copy_value(ITEM, length, pixels.file, file)
        _copy_value(END_OF_ITEMS, 0, pixels.file, file)


def _pixel_attributes(pixels: PixelData) -> Dataset:
    bits = 10 if pixels.syntax == uid.HEVCM10P51 else 8
    attributes = dataset(
        Rows=pixels.height,
        Columns=pixels.width,
        SamplesPerPixel=3,
        PhotometricInterpretation=COLOUR_SPACES.get(pixels.syntax, "YBR_PARTIAL_420"),
        PlanarConfiguration=0,
        BitsAllocated=8 if bits == 8 else 16,
        BitsStored=bits,
        HighBit=bits - 1,
        PixelRepresentation=0,
        LossyImageCompression="01" if pixels.lossy else "",
    )
    if pixels.syntax in COMPRESSION_METHODS:
        attributes.LossyImageCompressionMethod = COMPRESSION_METHODS[pixels.syntax]
    if (width := round(1000 * pixels.aspect)) != 1000:
        attributes.PixelAspectRatio = [1000, width]
    return attributes


def _cine_attributes(pixels: PixelData) -> Dataset:
    return dataset(
        NumberOfFrames=pixels.frames,
        FrameIncrementPointer="FrameTime",
        FrameTime=f"{1000 / pixels.fps:.8g}",
        CineRate=max(round(pixels.fps), 1),
    )


def _copy_value(tag: bytes, length: int, source: IO[bytes], target: IO[bytes]) -> None:
    padding = length % 2
    target.write(tag + struct.pack("<I", length + padding))
    for start in range(0, length, PIECE):
        target.write(source.read(min(PIECE, length - start)))
    target.write(bytes(padding))
