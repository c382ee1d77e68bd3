"""When freed memory goes back to the system."""

import ctypes
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8


def release_freed_memory() -> None:
    """glibc keeps what each finished thread has freed in a heap of its own, which the next run may never use."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def reuse_freed_memory() -> None:
    """For a short-lived process. glibc would hand each frame's arrays back, and fault their pages in again."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 96 << 20)
        ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 30 << 20)
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)  # Other threads' heaps are handed back whatever the threshold.
