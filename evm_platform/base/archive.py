"""The container of baselines and atlases: a zip of a versioned JSON manifest, arrays and pictures. No pickles."""

import io
import json
import math
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from pydantic import BaseModel

from evm_platform.base.arrays import stack
from evm_platform.base.errors import EvmError, UnreadableError
from evm_platform.base.files import atomic_file, check_writable

MANIFEST = "manifest.json"
MAX_UNPACKED_BYTES = 4 << 30
MAX_MANIFEST_BYTES = 64 << 20
DAMAGE = (
    zipfile.BadZipFile, zlib.error, TokenError, EOFError, LookupError, ValueError, TypeError, SyntaxError,
    RuntimeError, OverflowError, OSError,
)  # fmt: skip


@dataclass(frozen=True)
class Archive:
    manifest: dict[str, Any]
    arrays: dict[str, np.ndarray]
    blobs: dict[str, bytes]


def check_replaceable(path: Path, kind: str) -> None:
    """An archive takes the place of one of its kind, sound or damaged, and never of a video or a table."""
    check_writable(path, folder=False)
    if not path.is_file() or not path.stat().st_size:
        return
    try:
        with zipfile.ZipFile(path) as archive:
            found = _header(archive)["kind"]
    except DAMAGE:
        found = kind if path.suffix.lower() == ".evm" else None
    if found != kind:
        raise EvmError(f"{path} exists, and is no {kind}. Name another file to write.")


def read_manifest(path: Path, kind: str, version: int) -> dict[str, Any]:
    """The manifest alone, which is quick however large the archive."""
    with _reading(path, kind) as archive:
        return _manifest(archive, path, kind, version)


def write_archive(
    path: Path,
    kind: str,
    version: int,
    manifest: BaseModel,
    arrays: Mapping[str, np.ndarray],
    blobs: Mapping[str, bytes],
) -> None:
    """An array may be ragged, as `stack` makes it."""
    check_replaceable(path, kind)
    with atomic_file(path) as file, zipfile.ZipFile(file, "w") as archive:
        header = {"kind": kind, "format": version, "content": manifest.model_dump(mode="json")}
        archive.writestr(MANIFEST, json.dumps(header, ensure_ascii=False), zipfile.ZIP_DEFLATED)
        for name, array in arrays.items():
            parts = {f"{name}.npy": array}
            if array.dtype == object:
                parts = {f"{name}.npy": np.concatenate(list(array)), f"{name}.lengths": np.array([*map(len, array)])}
            for entry, values in parts.items():
                with archive.open(entry, "w", force_zip64=True) as member:
                    np.save(member, values, allow_pickle=False)
        for name, blob in blobs.items():
            archive.writestr(name, blob)
        if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise EvmError(f"The {kind} would pass the limit of {MAX_UNPACKED_BYTES >> 30} GiB. Use fewer pictures.")


@contextmanager
def read_archive(path: Path, kind: str, version: int) -> Iterator[Archive]:
    """Whatever goes wrong while the block takes the archive apart is reported as damage to the file."""
    with _reading(path, kind) as archive:
        yield _unpack(archive, path, kind, version)


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[zipfile.ZipFile]:
    if not path.is_file():
        raise UnreadableError(f"There is no {kind} file at {path}. Check the path.")
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                yield archive
        except DAMAGE as error:
            cure = "Restore it from a copy, or make it again."
            raise UnreadableError(f"{path} is damaged, or is no {kind}. {cure}") from error


def _header(archive: zipfile.ZipFile) -> dict[str, Any]:
    if archive.getinfo(MANIFEST).file_size > MAX_MANIFEST_BYTES:
        raise ValueError("oversized manifest")
    return json.loads(archive.read(MANIFEST))


def _manifest(archive: zipfile.ZipFile, path: Path, kind: str, version: int) -> dict[str, Any]:
    header = _header(archive)
    if header["kind"] != kind:
        raise EvmError(f"{path} is no {kind}: it says that it is of the kind '{header['kind']}'.")
    if header["format"] > version:
        raise EvmError(f"{path} was written by a newer evm (format {header['format']}). Upgrade evm to open it.")
    return header["content"]


def _unpack(archive: zipfile.ZipFile, path: Path, kind: str, version: int) -> Archive:
    if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise EvmError(f"{path} unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB, so it is no {kind}.")
    manifest = _manifest(archive, path, kind, version)
    names = set(archive.namelist())
    arrays, blobs = {}, {}
    for name in names - {MANIFEST}:
        stem, _, suffix = name.rpartition(".")
        if suffix == "npy":
            arrays[stem] = _array(archive.read(name))
            if f"{stem}.lengths" in names:
                ends = np.cumsum(_array(archive.read(f"{stem}.lengths")))
                arrays[stem] = stack(np.split(arrays[stem], ends[:-1]))
        elif suffix != "lengths":
            blobs[name] = archive.read(name)
    return Archive(manifest, arrays, blobs)


def _array(data: bytes) -> np.ndarray:
    """A read-only view of the bytes. np.load would allocate whatever size the header claims."""
    stream = io.BytesIO(data)
    np.lib.format.read_magic(stream)
    shape, fortran, dtype = np.lib.format.read_array_header_1_0(stream)
    return np.frombuffer(data, dtype, math.prod(shape), stream.tell()).reshape(shape, order="F" if fortran else "C")
