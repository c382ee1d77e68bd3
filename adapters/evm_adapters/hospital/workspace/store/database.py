"""The workspace's SQLite file, for any number of threads and processes."""

import hashlib
import sqlite3
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from evm_adapters.audit import BUSY_SECONDS
from evm_platform.base.errors import EvmError
from evm_platform.base.files import flush

OLDEST_SQLITE = (3, 35)
"""The first with RETURNING."""
SETTINGS = "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;"

Migration = Callable[["Database", Path], None]
"""Brings the database, and the files in the workspace's folder, from one format to the next."""
UP_TO_DATE = "up to date"
"""What a migration writes for the hash of a run's or a report's inputs, which only today's code can compute."""


def among(column: str) -> str:
    """A condition that takes one value, a JSON list. SQLite limits the number of values."""
    return f"{column} IN (SELECT value FROM json_each(?))"


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


class Database:
    def __init__(self, path: Path) -> None:
        if sqlite3.sqlite_version_info < OLDEST_SQLITE:
            raise EvmError(
                f"A workspace needs SQLite {'.'.join(map(str, OLDEST_SQLITE))} or newer, and this Python has "
                f"{sqlite3.sqlite_version}. Upgrade the system's SQLite, or use a Python that brings its own."
            )
        self._path = path
        self._local = threading.local()
        self._triggers = ""
        self._before_commit: Callable[[], None] = lambda: None

    def watch(self, triggers: str, before_commit: Callable[[], None]) -> None:
        """Each connection gets the temporary `triggers` before it first writes. Each transaction ends in the call."""
        self._triggers, self._before_commit = triggers, before_commit

    def prepare(self, migrations: Mapping[int, Migration], finish: Callable[[int], None]) -> None:
        """Create the tables, or migrate them and then call `finish` with the new format: wholly or not at all."""
        with FileLock(self._path.with_suffix(".lock"), mode=0o600):
            # SQLite gives its side files this one's permissions. Opening it when it exists would drop SQLite's locks.
            if not self._path.exists():
                self._path.touch(mode=0o600)
            try:
                self._prepare(migrations, finish)
            except sqlite3.DatabaseError as error:
                raise EvmError(f"{self._path} cannot be opened: {error}. Check the disk, or restore it.") from error

    def run_script(self, script: Path) -> None:
        statement = ""
        # One at a time, since running a script would end the transaction.
        for line in script.read_text().splitlines(keepends=True):
            if sqlite3.complete_statement(statement := statement + line):
                self.rows(statement)
                statement = ""

    def rows(self, sql: str, *values: object) -> list[sqlite3.Row]:
        return self._connection.execute(sql, values).fetchall()

    def row(self, sql: str, *values: object) -> sqlite3.Row | None:
        return next(iter(self.rows(sql, *values)), None)

    def change(self, sql: str, *values: object) -> list[sqlite3.Row]:
        """Run a statement that writes. Outside a transaction, it is on disk when this returns."""
        with self.transaction():
            return self.rows(sql, *values)

    def insert(self, table: str, **columns: object) -> int:
        """Add a row, and return its number."""
        sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
        with self.transaction():
            return self._connection.execute(sql, tuple(columns.values())).lastrowid or 0

    @property
    def in_transaction(self) -> bool:
        return self._connection.in_transaction

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, and one writer at a time. An inner transaction is part of the outer one."""
        if self.in_transaction:
            yield
            return
        self._begin_writing()
        with self._connection:
            yield
            self._before_commit()

    @contextmanager
    def dry_run(self) -> Iterator[None]:
        """A transaction that is never kept, to learn what a change would do."""
        self._begin_writing()
        try:
            yield
        finally:
            self._connection.rollback()

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """For reading only: the block sees the database as it was at one moment."""
        if self.in_transaction:
            yield
            return
        self._connection.execute("BEGIN")
        try:
            yield
        finally:
            self._connection.rollback()

    def forget(self) -> None:
        """Empty the write-ahead log, which still holds deleted rows."""
        self.rows("PRAGMA wal_checkpoint(TRUNCATE)")

    @property
    def _connection(self) -> sqlite3.Connection:
        if not hasattr(self._local, "connection"):
            connection = sqlite3.connect(self._path, timeout=BUSY_SECONDS, isolation_level=None)
            connection.row_factory = sqlite3.Row
            connection.executescript(SETTINGS)
            self._local.connection = connection
        return self._local.connection

    def _begin_writing(self) -> None:
        if self._triggers and not hasattr(self._local, "watched"):
            self._connection.executescript(self._triggers)
            self._local.watched = True
        self._connection.execute("BEGIN IMMEDIATE")

    def _prepare(self, migrations: Mapping[int, Migration], finish: Callable[[int], None]) -> None:
        version, newest = self.rows("PRAGMA user_version")[0][0], max(migrations)
        if version > newest:
            raise EvmError(f"{self._path.parent} was written by a newer evm. Upgrade evm to open it.")
        if version == newest:
            return
        self.rows("PRAGMA journal_mode = WAL")
        with self.transaction():
            if version:
                for step in range(version + 1, newest + 1):
                    migrations[step](self, self._path.parent)
                finish(newest)
            else:
                self.run_script(Path(__file__).with_name("schema.sql"))
            self.rows(f"PRAGMA user_version = {newest}")
        flush(self._path.parent)
