"""Locks between processes, which end with their holder and leave no file behind."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path


def locked(path: Path) -> AbstractContextManager[None]:
    """Hold this from reading a file to writing it back. Whoever else wants to change the file waits."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    return holding(path.with_name(f".{path.name}.lock"))


@contextmanager
def holding(lock: Path, *, wait: bool = True) -> Iterator[None]:
    """Raises TimeoutError if the lock is taken and `wait` is false."""
    from filelock import FileLock

    while True:
        with lock.open("ab") as opened, FileLock(lock, timeout=-1 if wait else 0):
            # The last holder deleted the file. A lock on a deleted file excludes nobody.
            if not _is_at(opened.fileno(), lock):
                continue
            try:
                yield
            finally:
                with suppress(OSError):  # Windows deletes no open file; there it stays, and is used again.
                    lock.unlink()
            return


def _is_at(descriptor: int, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), path.stat())
    except FileNotFoundError:
        return False
