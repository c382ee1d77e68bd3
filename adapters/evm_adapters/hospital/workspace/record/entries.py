"""What all entries have in common: they are superseded and not overwritten, and they follow their frames."""

import json
import time
from collections.abc import Collection
from dataclasses import dataclass

from evm_adapters.hospital.workspace.store.database import Database, among

BY_REPORT, BY_REJECTION = "a report of marks", "a rejection note"
"""Who supersedes an entry, if no person does."""

OF_A_SITE = ("marks", "verdicts", "links", "clips", "findings")
SUPERSEDED = (*OF_A_SITE, "extents")
ON_FRAMES = ("marks", "verdicts", "links", "overrulings", "empty_frames")
WITHOUT_FRAME = ("clips", "findings", "extents")
FROM_REPORTS = ("marks", "findings", "extents")

_ONE_FOR_EACH = {
    "marks": "site, frame",
    "verdicts": "site, frame",
    "links": "site, frame",
    "clips": "site",
    "findings": "site, found, interval",
    "extents": "examination",
}
_WITHIN = "examination = ?1 AND frame >= ?2 AND frame < ?3"


@dataclass(frozen=True)
class Entries:
    database: Database

    def supersede(self, table: str, rows: Collection[int], by: str) -> None:
        self.database.change(
            f"UPDATE {table} SET superseded = ?, superseded_by = ? WHERE {among('id')} AND superseded ISNULL",
            *(time.time(), by, json.dumps(list(rows))),
        )

    def supersede_where(self, table: str, by: str, condition: str, *values: object) -> None:
        rows = self.database.rows(f"SELECT id FROM {table} WHERE {condition}", *values)
        self.supersede(table, [row for (row,) in rows], by)

    def withdraw_report(self, examination: int, report: int) -> None:
        """What only this report of marks has said."""
        for table in FROM_REPORTS:
            self.supersede_where(table, BY_REJECTION, "examination = ? AND report = ?", examination, report)

    def any_on(self, examination: int, frames: range) -> bool:
        return any(self.count_on(examination, frames).values())

    def count_on(self, examination: int, frames: range) -> dict[str, int]:
        """Those that hold, by table."""
        return {table: self._count(table, _WITHIN, examination, frames.start, frames.stop) for table in ON_FRAMES}

    def count_without_frame(self, examination: int) -> dict[str, int]:
        return {table: self._count(table, "examination = ?", examination) for table in WITHOUT_FRAME}

    def move_frames(self, examination: int, frames: range, target: int, first_frame: int) -> None:
        """To the same pictures in another place."""
        for table in ON_FRAMES:
            self.database.change(
                f"UPDATE {table} SET examination = ?4, frame = frame + ?5 WHERE {_WITHIN}",
                *(examination, frames.start, frames.stop, target, first_frame - frames.start),
            )

    def move_without_frame(self, examination: int, target: int) -> None:
        for table in WITHOUT_FRAME:
            self.database.change(f"UPDATE {table} SET examination = ? WHERE examination = ?", target, examination)

    def delete_frames(self, examination: int, frames: range) -> None:
        for table in ON_FRAMES:
            self.database.change(f"DELETE FROM {table} WHERE {_WITHIN}", examination, frames.start, frames.stop)

    def supersede_doubles(self, examination: int, by: str) -> None:
        """After a move, two entries may say the same thing. A person's holds, and then the newer."""
        for table, key in _ONE_FOR_EACH.items():
            order = "report NOTNULL, id DESC" if table in FROM_REPORTS else "id DESC"
            ranked = f"""SELECT id, row_number() OVER (PARTITION BY {key} ORDER BY {order}) AS rank FROM {table}
                WHERE examination = ? AND superseded ISNULL"""
            self.supersede_where(table, by, f"id IN (SELECT id FROM ({ranked}) WHERE rank > 1)", examination)

    def _count(self, table: str, condition: str, *values: object) -> int:
        holds = "superseded ISNULL" if table in SUPERSEDED else "TRUE"
        return int(self.database.rows(f"SELECT count(*) FROM {table} WHERE {condition} AND {holds}", *values)[0][0])
