"""Output that appears whole or not at all, readable by its owner only."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from evm_platform.base.errors import EvmError
from evm_platform.base.scratch import scratch_path, sweep

PathLike = str | os.PathLike[str]


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def flush(*paths: Path) -> None:
    """Put files and folder entries on the disk itself, before anything else says that they exist."""
    windows = os.name == "nt"
    for path in paths:
        # Windows cannot open a folder, and syncs only a file that is open for writing.
        if windows and path.is_dir():
            continue
        descriptor = os.open(path, os.O_RDWR if windows else os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def check_writable(path: Path, *, folder: bool) -> None:
    """Refuse an output that cannot be written, before any long work is done for it."""
    if path.exists() and path.is_dir() != folder:
        found, wanted = ("file", "folder") if folder else ("folder", "file")
        raise EvmError(f"{path} is a {found}. Name a {wanted} to write.")
    target = path.absolute() if folder else path.absolute().parent
    home = next(each for each in (target, *target.parents) if each.exists())
    if not (home.is_dir() and os.access(home, os.W_OK)):
        raise EvmError(f"Nothing can be written in {home}. Choose another output.")


@contextmanager
def atomic_file(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` once the block ends without an error."""
    check_writable(path, folder=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    with scratch_path(path.parent) as scratch:
        scratch.touch(mode=0o600, exist_ok=False)
        with scratch.open("r+b") as file:
            yield file
        flush(scratch)
        scratch.replace(path)


@contextmanager
def staged_folder(path: Path) -> Iterator[Path]:
    """A scratch folder whose entries replace their namesakes in `path` once the block ends without an error."""
    check_writable(path, folder=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    sweep(path.parent)  # A run that was killed before `path` existed left its scratch there.
    with scratch_path(path if path.is_dir() else path.parent) as scratch:
        scratch.mkdir(mode=0o700)
        yield scratch
        path.mkdir(mode=0o700, exist_ok=True)
        for entry in scratch.iterdir():
            if entry.is_dir() and (path / entry.name).is_dir():
                shutil.rmtree(path / entry.name)
            entry.chmod(entry.stat().st_mode & 0o700)  # The folder may be an old one that others can read.
            entry.replace(path / entry.name)
