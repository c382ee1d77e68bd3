"""Shares the cores between NumPy and per-frame work."""

import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

import cv2
from threadpoolctl import ThreadpoolController


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """A frame's matrices are small, and idle BLAS threads spin on the cores that decode and run the network."""
    with _controller().limit(limits=1, user_api="blas"):
        yield


@contextmanager
def without_helper_threads() -> Iterator[None]:
    """For while our own threads fill the cores. OpenCV's helpers spin too."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with one_blas_thread():
            yield
    finally:
        cv2.setNumThreads(before)


def background_thread() -> ThreadPoolExecutor:
    """For work that can wait while a frame is analysed."""
    return ThreadPoolExecutor(1, initializer=_give_way)


def _give_way() -> None:
    """Only on Linux does this touch one thread and its children."""
    if sys.platform == "linux":
        os.nice(8)


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()
