"""Unfinished output. It may hold a patient's data, so it must not outlast the program that writes it."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from evm_platform.base.locks import holding

PREFIX = ".evm-"
NAME = re.compile(r"(\.evm-[a-z0-9_]{8})(?:\.lock)?")


@contextmanager
def scratch_path(folder: Path) -> Iterator[Path]:
    """A new name in the folder. What is put there is removed after the block or, after a kill, by the next `sweep`."""
    sweep(folder)
    with _owning(folder / f"{PREFIX}{secrets.token_hex(4)}", wait=True) as path:
        yield path


def sweep(folder: Path) -> None:
    """Remove the scratch files and folders that no running program holds."""
    names = {found[1] for entry in folder.glob(f"{PREFIX}*") if (found := NAME.fullmatch(entry.name))}
    for name in names:
        with suppress(OSError):  # It is in use, or another user's.
            if not _is_shared(folder / name):
                with _owning(folder / name, wait=False):
                    pass


@contextmanager
def _owning(path: Path, *, wait: bool) -> Iterator[Path]:
    lock = path.with_name(f"{path.name}.lock")
    with holding(lock, wait=wait):
        try:
            yield path
        finally:
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path, ignore_errors=True)
            else:
                path.unlink(missing_ok=True)
    with suppress(OSError):  # Windows lets it go only now.
        lock.unlink()


def _is_shared(path: Path) -> bool:
    """Scratch is private, so something of a like name that others can read is a person's own."""
    return os.name == "posix" and path.exists() and bool(path.stat().st_mode & 0o077)
