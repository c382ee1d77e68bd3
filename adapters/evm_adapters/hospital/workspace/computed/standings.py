"""What lists say of each examination. It is stored at each change, so that a list works nothing out."""

import json
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from evm_adapters.hospital.workspace.store.database import Database, among
from evm_platform.base.records import Record


class Outcome(Record):
    """Of an examination's current run."""

    id: int
    outdated: str
    sites: int
    seen: int
    unconfirmed: dict[str, int]
    """How many sites have each other result that is a finding, by its title."""
    undecided: int
    verdicts: str
    """It changes whenever the visits must be drawn again."""


class Standing(Record):
    sites: int = 0
    """Those that are marked, accepted or linked in it."""
    run: Outcome | None = None
    lacks_pictures: bool = False
    """Its baseline has no picture of one of its marks."""


@dataclass(frozen=True)
class Standings:
    database: Database

    def of(self, examinations: Collection[int]) -> dict[int, Standing]:
        rows = self.database.rows(
            f"SELECT * FROM standings WHERE {among('examination')}", json.dumps(list(examinations))
        )
        return defaultdict(Standing, {number: Standing.model_validate_json(standing) for number, standing in rows})

    def store(self, examination: int, standing: Standing) -> None:
        self.database.change(
            "INSERT INTO standings VALUES (?1, ?2) ON CONFLICT DO UPDATE SET standing = ?2 WHERE standing != ?2",
            *(examination, standing.model_dump_json()),
        )
