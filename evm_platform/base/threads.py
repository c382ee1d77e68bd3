"""Shares the cores: between independent pieces of work, and between NumPy and per-frame work."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import islice
from typing import TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")
MOST_THREADS = 4


def side_by_side(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Like `map`, on several cores. It takes only as many items ahead as it has threads."""
    threads, items = min(os.cpu_count() or 1, MOST_THREADS), iter(items)
    with ThreadPoolExecutor(threads) as pool:
        pending = deque(pool.submit(work, item) for item in islice(items, threads))
        while pending:
            pending.extend(pool.submit(work, item) for item in islice(items, 1))
            yield pending.popleft().result()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """A frame's matrices are small, and idle BLAS threads spin on the cores that decode and run the network."""
    with _controller().limit(limits=1, user_api="blas"):
        yield


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()
