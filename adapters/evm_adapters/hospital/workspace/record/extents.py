"""The Barrett's segment, as each examination measured it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from evm_adapters.audit import Audit
from evm_adapters.hospital.workspace.record.entries import BY_REJECTION, BY_REPORT, Entries
from evm_adapters.hospital.workspace.record.examinations import Examinations
from evm_adapters.hospital.workspace.record.typed import check_unchanged, read_typed
from evm_adapters.hospital.workspace.store.database import Database
from evm_platform.details.model import Extent


def as_typed(extent: Extent) -> dict[str, str]:
    """By column."""
    return {column: value if isinstance(value, str) else f"{value:g}" for column, value in extent.model_dump().items()}


@dataclass(frozen=True)
class Extents:
    database: Database
    audit: Audit
    examinations: Examinations
    entries: Entries

    def of_patient(self, patient: int) -> dict[int, Extent]:
        """By examination."""
        rows = self.database.rows(
            """SELECT examination, found FROM examinations JOIN extents ON examination = examinations.id
            WHERE patient = ? AND superseded ISNULL""",
            patient,
        )
        return {examination: Extent.model_validate_json(found) for examination, found in rows}

    def get(self, examination: int) -> Extent:
        return self.of_patient(self.examinations.patient_of(examination)).get(examination, Extent())

    def change(
        self, examination: int, values: Mapping[str, Any], by: str, before: Mapping[str, str] | None = None
    ) -> None:
        """`values` are by column, as people type them. An empty one clears its column, and the other stays."""
        with self.database.transaction():
            old = self.get(examination)
            new = read_typed(Extent, {**dict(old), **values})
            check_unchanged(before or {}, as_typed(old), as_typed(new))
            if new != old:
                self._replace(examination, new, by)
                self.audit.record(by, "entered the Barrett's extent", examination, columns=sorted(values))

    def take_from_report(self, examination: int, stated: Extent, report: int) -> None:
        """Where a person or a newer report has given another, that stands, and this one is kept as superseded."""
        old, newer = self.get(examination), self.examinations.get(examination).reports_newer_than(report)
        if (new := old.model_copy(update=stated.model_dump())) == old:
            return
        rows = self.database.rows("SELECT report, superseded_by FROM extents WHERE examination = ?", examination)
        changed_by_hand = any(by not in (None, BY_REPORT, BY_REJECTION) for _, by in rows)
        if changed_by_hand or any(by is None and (source is None or source in newer) for source, by in rows):
            self.entries.supersede("extents", [self._insert(examination, new, report)], BY_REPORT)
        else:
            self._replace(examination, new, BY_REPORT, report)

    def _replace(self, examination: int, extent: Extent, by: str, report: int | None = None) -> None:
        self.entries.supersede_where("extents", by, "examination = ?", examination)
        if extent != Extent():
            self._insert(examination, extent, report)

    def _insert(self, examination: int, extent: Extent, report: int | None) -> int:
        return self.database.insert("extents", examination=examination, found=extent.model_dump_json(), report=report)
