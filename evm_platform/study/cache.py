"""Finished work, filed under a hash of all that it depends on. This is also how a study resumes."""

import io
import uuid
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
from pydantic import BaseModel

from evm_platform.base.archive import DAMAGE
from evm_platform.base.errors import EvmError
from evm_platform.base.files import atomic_file
from evm_platform.study.sharing import Computed, Shared

R = TypeVar("R", bound=BaseModel)


@dataclass(frozen=True)
class Cache:
    folder: Path

    def baseline(self, key: str) -> Path:
        return self.folder / "baselines" / f"{key}.evm"

    def has(self, key: str) -> bool:
        return self._record(key).exists()

    def load(self, key: str, model: type[R]) -> R:
        with self._reading():
            return model.model_validate_json(self._record(key).read_bytes())

    def save(self, key: str, record: BaseModel) -> None:
        with atomic_file(self._record(key)) as file:
            file.write(record.model_dump_json().encode())

    @contextmanager
    def descriptions(self, video: str, describers: Mapping[str, str]) -> Iterator["Descriptions"]:
        """What the kernels and judges said of a video's frames. Each use adds one file of what is new.

        `describers` holds their fingerprints by their keys.
        """
        folder = self.folder / "descriptions" / video
        with ExitStack() as files:
            with self._reading():
                old = [files.enter_context(zipfile.ZipFile(path)) for path in sorted(folder.glob("*.zip"))]
            file = files.enter_context(atomic_file(folder / f"{uuid.uuid4().hex}.zip"))
            yield Descriptions(describers, old, files.enter_context(zipfile.ZipFile(file, "w")))

    def _record(self, key: str) -> Path:
        return self.folder / "results" / f"{key}.json"

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except DAMAGE as error:
            raise EvmError(f"The cache is damaged. Delete {self.folder} and run the study again.") from error


class Descriptions:
    """One array for each plugin and frame, with the seconds that it took as the zip entry's comment."""

    def __init__(self, describers: Mapping[str, str], old: list[zipfile.ZipFile], new: zipfile.ZipFile) -> None:
        self._prefixes = describers
        self._files = {name: file for file in old for name in file.namelist()}
        self._new = new

    def recall(self, frame: int) -> Shared:
        found: Shared = {}
        for key, name in self._names(frame):
            if file := self._files.get(name):
                array = np.load(io.BytesIO(file.read(name)))
                value = array if array.ndim else array[()]  # A judge's score is a plain number.
                found[key] = Computed(value, seconds=float(file.getinfo(name).comment))
        return found

    def keep(self, frame: int, shared: Shared) -> None:
        for key, name in self._names(frame):
            is_new = key in shared and name not in self._files
            if is_new and isinstance(shared[key].value, np.ndarray | np.number | float):
                entry = zipfile.ZipInfo(name)
                entry.comment = f"{shared[key].seconds:.6f}".encode()
                with self._new.open(entry, "w") as member:
                    np.save(member, shared[key].value, allow_pickle=False)

    def _names(self, frame: int) -> list[tuple[str, str]]:
        return [(key, f"{prefix}/{frame}.npy") for key, prefix in self._prefixes.items()]
