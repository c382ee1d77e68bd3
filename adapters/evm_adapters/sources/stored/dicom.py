"""Opens a DICOM file as a clip, without loading its pixel data."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from pydicom import Dataset, dcmread
from pydicom.filereader import read_dataset, read_preamble
from pydicom.uid import UID, ImplicitVRLittleEndian, MPEGTransferSyntaxes

from evm_adapters.dicom.fragments import DamagedDicomError, Span, open_spans, open_whole, pixel_spans
from evm_adapters.dicom.header import acquisition_order, aspect_of, identity_of, object_of
from evm_adapters.dicom.kinds import is_endoscopy
from evm_adapters.sources.stored.clip import VideoClip
from evm_adapters.sources.stored.dicom_frames import DicomFramesClip
from evm_adapters.sources.stored.dicom_pixels import FRAME_SYNTAXES
from evm_platform.base.errors import EvmError
from evm_platform.examination import UnknownSourceError
from evm_platform.examination.clips import Clip


def open_dicom(path: Path) -> Clip:
    with _header(path) as (header, syntax, file):
        spans = pixel_spans(file, *header.original_encoding)
        if syntax in MPEGTransferSyntaxes:
            clip: Clip = _video(path, header, spans)
        else:
            clip = DicomFramesClip(path, header, syntax, spans)
        clip.identity, clip.dicom = identity_of(header), object_of(header)
        return clip


def order_of(path: Path) -> tuple[list[float], list[float], str]:
    """Sorts objects by series, instance number and time."""
    with _header(path) as (header, _, _):
        return acquisition_order(header)


def shows_endoscopy(path: Path) -> bool:
    with _header(path) as (header, _, _):
        return is_endoscopy(header)


def study_of(path: Path) -> str | None:
    """None if the file holds no picture that can be read."""
    with suppress(EvmError), _header(path) as (header, _, _):
        return header.get("StudyInstanceUID")
    return None


def _video(path: Path, header: Dataset, spans: list[Span]) -> VideoClip:
    clip = VideoClip(path, partial(open_spans, path, spans), aspect_of(header))
    # A report's points count in the object's own rows and columns, so the stream is turned only if those are.
    clip.turned = clip.turned and clip.stored_size != (header.get("Columns"), header.get("Rows"))
    return clip


@contextmanager
def _header(path: Path) -> Iterator[tuple[Dataset, UID, BinaryIO]]:
    """The header of an image or video, its transfer syntax, and the file, which stands at the pixel data."""
    # pydicom's warnings quote values, and those may be names.
    with open_whole(path) as file, warnings.catch_warnings(action="ignore"):
        try:
            syntax = _transfer_syntax(path, file)
            header = dcmread(file, stop_before_pixels=True, force=True)
            _refuse_unless_image(path, sop_class := header.get("SOPClassUID"))
            if sop_class and sop_class.is_private and "StudyInstanceUID" in header and "Rows" not in header:
                raise UnknownSourceError(f"{path} holds no picture: it is a maker's private DICOM object.")
            yield header, syntax, file
        except EvmError:
            raise
        except DamagedDicomError as error:
            raise EvmError(f"{path} {error}. Copy or export it again.") from error
        except Exception as error:  # pydicom parses lazily, and raises many kinds of error for a damaged value.
            raise EvmError(f"{path} is damaged, cut short or not DICOM. Copy or export it again.") from error


def _transfer_syntax(path: Path, file: BinaryIO) -> UID:
    """Read ahead of the rest, because pydicom would unpack a deflated file whole."""
    read_preamble(file, force=True)
    meta = read_dataset(file, False, True, stop_when=lambda tag, vr, length: tag >> 16 != 2)
    file.seek(0)
    _refuse_unless_image(path, meta.get("MediaStorageSOPClassUID"))
    syntax = meta.get("TransferSyntaxUID", ImplicitVRLittleEndian)
    if syntax not in MPEGTransferSyntaxes and syntax not in FRAME_SYNTAXES:
        raise EvmError(f"{path} is stored as {syntax.name!r}, which cannot be read. Export it uncompressed or as JPEG.")
    return syntax


def _refuse_unless_image(path: Path, sop_class: UID | None) -> None:
    """A class that the standard does not know may be a private image, or damage: the class alone cannot tell."""
    if sop_class and sop_class.type == "SOP Class" and "Image Storage" not in sop_class.name:
        raise UnknownSourceError(f"{path} holds no picture: it is a DICOM {sop_class.name.removesuffix(' Storage')}.")
