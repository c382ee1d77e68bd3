"""Deletes the files whose rows are gone. The schema's triggers list them."""

import shutil
from pathlib import Path

from evm_adapters.hospital.workspace.part import Part


class Trash(Part):
    def add(self, path: Path) -> None:
        self._database.rows("REPLACE INTO trash VALUES (?)", path.relative_to(self._workspace.folder).as_posix())

    def empty(self) -> None:
        """Inside a transaction this does nothing, since that may yet be undone."""
        if self._database.in_transaction:
            return
        for (name,) in self._database.rows("SELECT path FROM trash"):
            path = self._workspace.folder / name
            if path.is_dir():
                shutil.rmtree(path, ignore_errors=True)
            else:
                path.unlink(missing_ok=True)
            if not path.exists():
                self._database.rows("DELETE FROM trash WHERE path = ?", name)
