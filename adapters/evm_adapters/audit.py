"""The append-only record of what was received, read, computed and sent. It holds no names or birth dates."""

import getpass
import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from evm_adapters.configuration import Configuration

BUSY_SECONDS = 60
PAGE = 1000


@dataclass(frozen=True)
class Entry:
    time: str
    actor: str
    action: str
    examination: int | None
    details: dict[str, Any]


class Audit:
    """`rows` runs one statement, with its values, in the workspace's database."""

    def __init__(self, rows: Callable[..., list[sqlite3.Row]]) -> None:
        self._rows = rows

    def record(self, by: str, action: str, examination: int | None = None, **details: object) -> None:
        self._rows(
            "INSERT INTO audit (time, actor, action, examination, details) VALUES (?, ?, ?, ?, ?)",
            datetime.now(UTC).isoformat(timespec="milliseconds"),
            by,
            action,
            examination,
            json.dumps(details),
        )

    def entries(self, examination: int | None = None) -> Iterator[Entry]:
        """Oldest first."""
        last = 0
        while rows := self._rows(
            "SELECT * FROM audit WHERE id > ?1 AND (?2 IS NULL OR examination = ?2) ORDER BY id LIMIT ?3",
            last,
            examination,
            PAGE,
        ):
            for row in rows:
                yield Entry(row["time"], row["actor"], row["action"], row["examination"], json.loads(row["details"]))
            last = rows[-1]["id"]


def record_by_hand(configuration: Configuration, action: str, **details: object) -> None:
    """Record what this machine's user did outside the workspace, if the configuration has one."""
    if not configuration.database.exists():
        return
    with closing(sqlite3.connect(configuration.database, timeout=BUSY_SECONDS, isolation_level=None)) as connection:
        audit = Audit(lambda sql, *values: connection.execute(sql, values).fetchall())
        audit.record(getpass.getuser(), action, None, **details)
