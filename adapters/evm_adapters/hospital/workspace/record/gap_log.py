"""What a live recording lacks. The file itself cannot tell, so this is kept beside it for every later run."""

import math
import time
from contextlib import suppress
from pathlib import Path

from evm_platform.base.errors import EvmError
from evm_platform.base.files import atomic_file

GAPS = "gaps.txt"
BROKEN_OFF = "ends before the examination did, because the workstation stopped or could not write it"
WRITES_APART = 1.0
"""Seconds. A computer that loses frames has no time to spare for saying so after each."""


class GapLog:
    """It calls the recording broken off until that has ended, since after a crash or on a full disk it could not."""

    def __init__(self, folder: Path) -> None:
        self._path, self._written_at = folder / GAPS, -math.inf
        self._noted: list[str] = []
        self._write([BROKEN_OFF])

    def note(self, gaps: list[str]) -> None:
        if gaps != self._noted and time.monotonic() - self._written_at >= WRITES_APART:
            self._noted, self._written_at = gaps, time.monotonic()
            self._write([*gaps, BROKEN_OFF])

    def end(self, gaps: list[str]) -> None:
        """The recording has reached the examination's end."""
        self._write(gaps)

    def _write(self, gaps: list[str]) -> None:
        # A full disk must not stop the markers.
        with suppress(OSError, EvmError), atomic_file(self._path) as file:
            file.write("\n".join(gaps).encode())


def logged_gaps(folder: Path) -> list[str]:
    """Of the examination that is kept in this folder."""
    path = folder / GAPS
    return path.read_text(encoding="utf-8").splitlines() if path.exists() else []
