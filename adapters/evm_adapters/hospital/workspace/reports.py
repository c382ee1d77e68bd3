"""Reports. A draft is replaced by the next; one that is released for a PACS stays, and the next one names it."""

import time
from dataclasses import dataclass
from pathlib import Path

from evm_adapters.hospital.workspace.part import Part
from evm_platform.base.errors import EvmError


@dataclass(frozen=True)
class StoredReport:
    id: int
    examination: int
    uid: str
    predecessor_uid: str | None
    inputs: str
    folder: Path
    """Holds report.dcm, report.html, result.json and the tables."""
    created: float
    destination: str | None
    """The PACS that it is released for; None for a draft."""
    sent: float | None


class Reports(Part):
    def all(self, examination: int) -> list[StoredReport]:
        """Oldest first. The last is up to date when the examination has no retarget or report job."""
        rows = self._database.rows("SELECT * FROM reports WHERE examination = ? ORDER BY id", examination)
        folder = self._workspace.examinations.folder(examination)
        return [StoredReport(**{**row, "folder": folder / row["folder"]}) for row in rows]

    def send(self, examination: int, pacs: str, by: str) -> None:
        """Queue the sending of its report, with every verdict so far, to a PACS of the configuration."""
        if pacs not in self._workspace.configuration.pacs:
            raise EvmError(f"The configuration has no [pacs.{pacs}] table. Add one.")
        if self._workspace.runs.get(examination) is None:
            raise EvmError(f"Examination {examination} has not been re-targeted, so it has no report.")
        with self._database.transaction():
            self._audit.record(by, "asked to send", examination, pacs=pacs)
            self._jobs.request(examination, "send", destination=pacs)

    def add(self, examination: int, uid: str, predecessor_uid: str | None, inputs: str, folder: Path) -> None:
        with self._database.transaction():
            self.drop_draft(examination)
            self._database.rows(
                """INSERT INTO reports (examination, uid, predecessor_uid, inputs, folder, created)
                VALUES (?, ?, ?, ?, ?, ?)""",
                examination,
                uid,
                predecessor_uid,
                inputs,
                folder.relative_to(self._workspace.examinations.folder(examination)).as_posix(),
                time.time(),
            )

    def drop_draft(self, examination: int) -> None:
        self._database.rows("DELETE FROM reports WHERE examination = ? AND destination IS NULL", examination)

    def release(self, report: StoredReport, pacs: str) -> None:
        """From here on the PACS may hold the report, whether or not its answer reaches us."""
        self._database.rows("UPDATE reports SET destination = ?, sent = NULL WHERE id = ?", pacs, report.id)

    def note_sent(self, report: StoredReport) -> None:
        self._database.rows("UPDATE reports SET sent = ? WHERE id = ?", time.time(), report.id)
