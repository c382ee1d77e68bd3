"""The workspace's folder. A file is deleted only once its row is gone, and the schema's triggers list those."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock, FileLock

from evm_adapters.hospital.workspace.store.database import Database
from evm_adapters.hospital.workspace.store.queue import Kind
from evm_platform.base.scratch import scratch_path


@dataclass(frozen=True)
class Files:
    folder: Path
    database: Database

    @property
    def incoming(self) -> Path:
        """For files on their way in. It is on the same disk, so they can be moved."""
        return self.folder / "incoming"

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder in `incoming`. It is deleted after the block or, after a kill, at the next start."""
        with scratch_path(self.incoming) as path:
            path.mkdir(mode=0o700)
            yield path

    def of(self, examination: int) -> Path:
        return self.folder / "examinations" / str(int(examination))

    def lock(self, examination: int, kind: Kind) -> BaseFileLock:
        """Held during a job, and freed if its process dies. The baseline and results have one each."""
        name = f"{int(examination)}-{'baseline' if kind in ('index', 'mark') else 'results'}.lock"
        return FileLock(self.folder / "locks" / name, mode=0o600, thread_local=False)

    def relative(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()

    def without_paths(self, message: str, instead: str = "The file") -> str:
        """For people and for the log, to whom the random names of stored files say nothing."""
        return re.sub(re.escape(str(self.folder)) + r"[/\\](examinations|clips)[\w/\\.-]*\w", instead, message)

    def discard(self, path: Path) -> None:
        self.database.change("REPLACE INTO trash VALUES (?)", self.relative(path))

    def empty_trash(self) -> None:
        """Inside a transaction this does nothing, since that may yet be undone."""
        if self.database.in_transaction:
            return
        for (name,) in self.database.rows("SELECT path FROM trash"):
            if delete(self.folder / name):
                self.database.change("DELETE FROM trash WHERE path = ?", name)


def delete(path: Path) -> bool:
    """A file or a folder. False if something of it is left."""
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
    return not path.exists()
