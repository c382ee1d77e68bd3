"""Keeps a long-lived process from growing with each run."""

import ctypes
import platform


def release_freed_memory() -> None:
    """glibc keeps what each finished thread has freed in a heap of its own, which the next run may never use."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
