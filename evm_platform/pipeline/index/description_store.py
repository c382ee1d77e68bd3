"""Descriptions of every frame, kept on disk so that a long examination needs little memory."""

import math
import tempfile
from collections.abc import Iterable

import numpy as np

from evm_platform.base.arrays import Descriptions, stack

IN_MEMORY_BYTES = 64 << 20


class DescriptionStore:
    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
        self._entries: list[tuple[int, tuple[int, ...], np.dtype]] = []

    def append(self, description: np.ndarray) -> None:
        self._entries.append((self._file.seek(0, 2), description.shape, description.dtype))
        self._file.write(description.tobytes())

    def take(self, rows: Iterable[int]) -> Descriptions:
        return stack([self._read(*self._entries[row]) for row in rows])

    def close(self) -> None:
        self._file.close()

    def _read(self, offset: int, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
        self._file.seek(offset)
        return np.frombuffer(self._file.read(math.prod(shape) * dtype.itemsize), dtype).reshape(shape)
