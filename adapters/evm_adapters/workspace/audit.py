"""The append-only record of what was received, read, computed and sent. It holds no names or birth dates."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from evm_adapters.workspace.database import Database

PAGE = 1000


@dataclass(frozen=True)
class Entry:
    time: str
    actor: str
    action: str
    examination: int | None
    details: dict[str, Any]


class Audit:
    def __init__(self, database: Database) -> None:
        self._database = database

    def record(self, by: str, action: str, examination: int | None = None, **details: object) -> None:
        self._database.rows(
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
        while rows := self._database.rows(
            "SELECT * FROM audit WHERE id > ?1 AND (?2 IS NULL OR examination = ?2) ORDER BY id LIMIT ?3",
            last,
            examination,
            PAGE,
        ):
            for row in rows:
                yield Entry(row["time"], row["actor"], row["action"], row["examination"], json.loads(row["details"]))
            last = rows[-1]["id"]
