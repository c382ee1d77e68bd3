"""DICOM files on their way to or from a PACS."""

from collections.abc import Iterable
from io import BufferedReader
from pathlib import Path

from pydicom import Dataset, dcmread
from pydicom.misc import is_dicom
from pydicom.uid import DeflatedExplicitVRLittleEndian

from evm_adapters.dicom.charsets import complete_pydicom
from evm_adapters.dicom.fragments import DamagedDicomError, open_whole, pixel_spans
from evm_adapters.dicom.kinds import DOCUMENT_CLASSES
from evm_adapters.dicom.objects import reading
from evm_platform.base.errors import EvmError

MAX_HEADER_BYTES = 64 << 20

complete_pydicom()


class _HeaderFile(BufferedReader):
    def read(self, size: int | None = -1) -> bytes:
        if self.tell() + (size or 0) > MAX_HEADER_BYTES:
            raise EvmError(f"{self.name} is damaged, or has over {MAX_HEADER_BYTES >> 20} MiB beside its pixels.")
        return super().read(size)


def read_header(path: Path) -> Dataset:
    """Everything but the pixels, parsed now so that damage shows here."""
    with reading(path, "DICOM"), _HeaderFile(path.open("rb", buffering=0)) as file:
        header = dcmread(file, stop_before_pixels=True)
        header.decode()
        if not (header.SOPClassUID and header.SOPInstanceUID and header.StudyInstanceUID):
            raise ValueError("a UID is empty")
    return header


def check_whole(path: Path) -> None:
    """A PACS keeps the first copy of an object, so one whose pixels are cut short would block the sound one."""
    with reading(path, "DICOM"), open_whole(path) as file:
        header = dcmread(file, stop_before_pixels=True)
        if "Rows" in header and header.file_meta.TransferSyntaxUID != DeflatedExplicitVRLittleEndian:
            try:
                pixel_spans(file, *header.original_encoding)
            except DamagedDicomError as error:
                raise EvmError(f"{path} {error}. Copy or export it again.") from error


def is_document(header: Dataset) -> bool:
    """A report or a key object selection, as opposed to pictures."""
    return header.SOPClassUID in DOCUMENT_CLASSES


def dicom_files_in(paths: Iterable[Path]) -> list[Path]:
    """Each file that is named, and the DICOM objects in each folder."""
    files = []
    for path in paths:
        if not path.exists():
            raise EvmError(f"{path} does not exist. Check the path.")
        inside = [file for file in sorted(path.rglob("*")) if file.is_file() and file.name.upper() != "DICOMDIR"]
        files += [file for file in inside if is_dicom(file)] if path.is_dir() else [path]
    return files


def sort_key(header: Dataset) -> str:
    """Orders pictures by series and instance number, and documents by the time that they were written."""
    numbers = [str(header.get(keyword) or 0).zfill(12) for keyword in ("SeriesNumber", "InstanceNumber")]
    moment = [str(header.get(keyword) or "") for keyword in ("ContentDate", "ContentTime")]
    return " ".join([*(moment + numbers if is_document(header) else numbers + moment), header.SOPInstanceUID])
