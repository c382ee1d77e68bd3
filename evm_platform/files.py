"""Output that appears whole or not at all, readable by its owner only."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from evm_platform.errors import EvmError


@contextmanager
def atomic_file(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` once the block ends without an error."""
    if path.is_dir():
        raise EvmError(f"{path} is a folder. Name a file to write.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".evm-", delete=False) as file:
        try:
            yield file
            file.flush()
            os.fsync(file.fileno())
            file.close()
            os.replace(file.name, path)
        finally:
            Path(file.name).unlink(missing_ok=True)


@contextmanager
def staged_folder(path: Path) -> Iterator[Path]:
    """A scratch folder whose entries move into `path`, replacing their namesakes, if the block ends without an error."""
    if path.exists() and not path.is_dir():
        raise EvmError(f"{path} is a file. Name a folder to write into.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path if path.is_dir() else path.parent, prefix=".evm-") as scratch:
        yield Path(scratch)
        path.mkdir(mode=0o700, exist_ok=True)
        for entry in Path(scratch).iterdir():
            if entry.is_dir() and (path / entry.name).is_dir():
                shutil.rmtree(path / entry.name)
            entry.replace(path / entry.name)
