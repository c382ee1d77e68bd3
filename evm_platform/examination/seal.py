"""Notices a file that is replaced or changed while it is in use."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from evm_platform.base.errors import EvmError


class _State(NamedTuple):
    inode: int
    size: int
    written: int
    touched: int
    """It also moves with a change of owner or mode, and a copy cannot set it back."""


class Seal:
    """Made when a file is opened. Whatever is read later, or hashed, must still be that file."""

    def __init__(self, path: Path, hash_content: Callable[[], str]) -> None:
        self._path, self._hash_content = path, hash_content
        self._state = self._look()
        self._sha256: str | None = None

    def sha256(self) -> str:
        self.check()
        if self._sha256 is None:
            sha256 = self._hash_content()
            self.check()
            self._sha256 = sha256
        return self._sha256

    def check(self) -> None:
        state = self._look()
        if state == self._state:
            return
        if not (state and self._has_the_same_content(state)):
            raise EvmError(f"{self._path} has changed since it was opened. Run the command again once it is at rest.")
        self._state = state

    def _has_the_same_content(self, state: _State) -> bool:
        if self._sha256 is not None:
            return self._hash_content() == self._sha256
        return self._state is not None and state == self._state._replace(touched=state.touched)

    def _look(self) -> _State | None:
        try:
            stat = self._path.stat()
        except FileNotFoundError:
            return None
        return _State(stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
