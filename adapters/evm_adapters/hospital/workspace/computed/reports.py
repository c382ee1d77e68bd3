"""Reports. The next replaces a draft. One that is signed, or that a PACS may hold, stands, and the next names it."""

import json
import os
import shutil
import sqlite3
import time
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from evm_adapters.dicom.objects import PDF_FILE
from evm_adapters.hospital.workspace.store.database import Database, among
from evm_adapters.hospital.workspace.store.files import Files
from evm_platform.base.errors import UnreadableError
from evm_platform.base.files import flush
from evm_platform.pipeline.retarget.results import Signature

_WAITS = "EXISTS (SELECT 1 FROM jobs WHERE jobs.examination = reports.examination AND jobs.report = reports.id)"
_SELECT = f"""
    SELECT id, examination, run, uid, predecessor_uid, inputs, folder, created, signature, withdrawn, up_to_date,
        patient, rests_on, atlas, {_WAITS} AS waits,
        (SELECT json_group_object(pacs, stored) FROM deliveries WHERE report = reports.id) AS deliveries
    FROM reports WHERE {{}} ORDER BY id
"""


@dataclass(frozen=True)
class StoredReport:
    id: int
    examination: int
    run: int | None
    uid: str
    predecessor_uid: str | None
    inputs: str
    location: tuple[Path, str]
    """Its examination's folder, and its own within that."""
    created: float
    signature: Signature | None
    withdrawn: str
    """Why a signed one no longer holds."""
    up_to_date: bool = field(compare=False)
    patient: int
    """Whose it was when it was written."""
    rests_on: list[int]
    """The other examinations of which it shows something."""
    atlas: str
    waits: bool
    """This very one is to be sent, so it is kept even as a draft."""
    deliveries: dict[str, float | None]
    """For each PACS that has been offered it: when that confirmed it, if it has."""

    @property
    def folder(self) -> Path:
        """Holds the DICOM objects, report.pdf, report.html, result.json and the tables."""
        return Path(*self.location)

    @property
    def stands(self) -> bool:
        """If not, it is a draft."""
        return bool(self.signature or self.deliveries)


def predecessors(reports: list[StoredReport]) -> list[StoredReport]:
    """What the next report replaces: the last that stands, and the last that a PACS may hold, if that is older."""
    standing = [each for each in reports if each.stands]
    offered = [each for each in standing if each.deliveries]
    return list({each.id: each for each in standing[-1:] + offered[-1:]}.values())


@dataclass(frozen=True)
class Reports:
    database: Database
    files: Files

    def all(self, examination: int) -> list[StoredReport]:
        """Oldest first, without those that have been withdrawn."""
        return self._where("examination = ? AND withdrawn = ''", examination)

    def kept(self, examination: int) -> list[StoredReport]:
        """With the signed ones that have been withdrawn."""
        return self._where("examination = ?", examination)

    def kept_by_examination(self, examinations: Collection[int]) -> dict[int, list[StoredReport]]:
        grouped = defaultdict(list)
        for report in self._where(among("examination"), json.dumps(list(examinations))):
            grouped[report.examination].append(report)
        return grouped

    def current(self, examination: int) -> StoredReport | None:
        """The one that agrees with the record."""
        return next(iter(self._where("examination = ? AND up_to_date", examination)), None)

    def kept_elsewhere(self, patient: int) -> list[StoredReport]:
        """Those that were signed under this patient, and have gone to another with their examination."""
        return self._where(
            "patient = ?1 AND examination NOT IN (SELECT id FROM examinations WHERE patient = ?1)", patient
        )

    def patients_with_other_atlas(self, atlas: str) -> list[int]:
        """Those with a draft whose clips were searched in another."""
        rows = self.database.rows(
            """SELECT DISTINCT patient FROM reports WHERE atlas != ? AND up_to_date AND signature ISNULL
            AND patient IN (SELECT patient FROM clips JOIN sites ON sites.id = site)""",
            atlas,
        )
        return [patient for (patient,) in rows]

    def add(self, examination: int, folder: Path, signature: Signature | None, **columns: object) -> int:
        with self.database.transaction():
            self.drop_drafts(examination)
            return self.database.insert(
                "reports",
                examination=examination,
                folder=folder.relative_to(self.files.of(examination)).as_posix(),
                created=time.time(),
                signature=signature and signature.model_dump_json(),
                sizes=json.dumps({file.name: file.stat().st_size for file in folder.iterdir()}),
                **columns,
            )

    def update(self, report: int, **columns: object) -> None:
        changes = ", ".join(f"{column} = ?" for column in columns)
        self.database.change(f"UPDATE reports SET {changes} WHERE id = ?", *columns.values(), report)

    def note_merged(self, patient: int, into: int) -> None:
        self.database.change("UPDATE reports SET patient = ? WHERE patient = ?", into, patient)

    def drop_drafts(self, examination: int) -> None:
        self.database.change(
            f"""DELETE FROM reports WHERE examination = ? AND signature ISNULL AND NOT {_WAITS}
            AND NOT EXISTS (SELECT 1 FROM deliveries WHERE report = id)""",
            examination,
        )

    def withdraw(self, report: StoredReport, why: str) -> None:
        """A signed report is a legal record, so it is kept. Any other is deleted."""
        if report.signature:
            self.update(report.id, withdrawn=why, up_to_date=False)
        else:
            self.database.change("DELETE FROM reports WHERE id = ?", report.id)

    def hand_over(self, examination: int, target: int) -> None:
        """The withdrawn reports go to the examination that takes this one's place. Call this in a transaction."""
        for report in self._where("examination = ? AND withdrawn != ''", examination):
            copy = self.files.of(target) / report.location[1]
            if report.folder.is_dir():
                shutil.rmtree(copy, ignore_errors=True)
                shutil.copytree(report.folder, copy, copy_function=os.link)
                flush(copy, *copy.parents[:2])
            self.update(report.id, examination=target, run=None)

    def has_pdf(self, report: StoredReport) -> bool:
        """Release 0.1.0 wrote none."""
        return PDF_FILE in self._sizes(report)

    def check_files(self, report: StoredReport, only: str | None = None) -> None:
        """Refuse one whose files are not as they were written. Unless it is signed, it is then written again."""
        for name, size in self._sizes(report).items():
            path = report.folder / name
            if only not in (None, name) or (path.is_file() and path.stat().st_size == size):
                continue
            cause = f"The report's file {name} is missing or damaged on the workspace's disk."
            if report.signature:
                place = self.files.relative(report.folder)
                raise UnreadableError(
                    f"{cause} It is signed, so it cannot be written again. Restore {place} from a backup."
                )
            self.update(report.id, inputs="")
            raise UnreadableError(f"{cause} The report is being written again. Open it when that has ended.")

    def _sizes(self, report: StoredReport) -> dict[str, int]:
        row = self.database.row("SELECT sizes FROM reports WHERE id = ?", report.id)
        return json.loads(row["sizes"]) if row else {}

    def _where(self, condition: str, *values: object) -> list[StoredReport]:
        return [self._stored(row) for row in self.database.rows(_SELECT.format(condition), *values)]

    def _stored(self, row: sqlite3.Row) -> StoredReport:
        columns = dict(row)
        parsed = {
            "location": (self.files.of(row["examination"]), columns.pop("folder")),
            "signature": row["signature"] and Signature.model_validate_json(row["signature"]),
            "rests_on": json.loads(row["rests_on"]),
            "deliveries": json.loads(row["deliveries"]),
        }
        return StoredReport(**columns | parsed)
