"""Runs a decoder in a child process. GDCM aborts its whole process on a damaged frame."""

import os
import sys
from collections.abc import Callable
from functools import cache
from typing import TypeVar

from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

T = TypeVar("T")
IDLE_SECONDS = 30


def isolated(work: Callable[[], T]) -> T:
    try:
        return _child().submit(work).result()
    except BrokenProcessPool:
        _child.cache_clear()
        raise


@cache
def _child() -> ProcessPoolExecutor:
    # Unlike the standard library's, this pool does not run the caller's script again.
    return ProcessPoolExecutor(1, timeout=IDLE_SECONDS, initializer=_silence)


def _silence() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
