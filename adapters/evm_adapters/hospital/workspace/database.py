"""The workspace's SQLite file, for any number of threads and processes."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from evm_adapters.audit import BUSY_SECONDS
from evm_platform.base.errors import EvmError
from evm_platform.base.files import flush

SCHEMA_VERSION = 1
OLDEST_SQLITE = (3, 35)
"""The first with RETURNING."""


class Database:
    def __init__(self, path: Path) -> None:
        if sqlite3.sqlite_version_info < OLDEST_SQLITE:
            raise EvmError(
                f"A workspace needs SQLite {'.'.join(map(str, OLDEST_SQLITE))} or newer, and this Python has "
                f"{sqlite3.sqlite_version}. Upgrade the system's SQLite, or use a Python that brings its own."
            )
        self._path = path
        self._local = threading.local()
        with FileLock(path.with_suffix(".lock"), mode=0o600):
            # SQLite gives its side files this one's permissions. Opening it when it exists would drop SQLite's locks.
            if not path.exists():
                path.touch(mode=0o600)
            try:
                self._prepare()
            except sqlite3.DatabaseError as error:
                raise EvmError(f"{path} cannot be opened: {error}. Check the disk, or restore the file.") from error

    def rows(self, sql: str, *values: object) -> list[sqlite3.Row]:
        """Run one statement. Outside a transaction, a change is on disk when this returns."""
        return self._connection.execute(sql, values).fetchall()

    def row(self, sql: str, *values: object) -> sqlite3.Row | None:
        return next(iter(self.rows(sql, *values)), None)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, and one writer at a time. An inner transaction is part of the outer one."""
        if self._connection.in_transaction:
            yield
            return
        self._connection.execute("BEGIN IMMEDIATE")
        with self._connection:
            yield

    @property
    def _connection(self) -> sqlite3.Connection:
        if not hasattr(self._local, "connection"):
            connection = sqlite3.connect(self._path, timeout=BUSY_SECONDS, isolation_level=None)
            connection.row_factory = sqlite3.Row
            connection.executescript("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;")
            self._local.connection = connection
        return self._local.connection

    def _prepare(self) -> None:
        version = self.rows("PRAGMA user_version")[0][0]
        if version > SCHEMA_VERSION:
            raise EvmError(f"{self._path.parent} was written by a newer evm. Upgrade evm to open it.")
        if version == 0:
            schema = Path(__file__).with_name("schema.sql").read_text()
            self._connection.executescript(
                f"PRAGMA journal_mode = WAL; BEGIN; {schema} PRAGMA user_version = {SCHEMA_VERSION}; COMMIT;"
            )
            flush(self._path.parent)
