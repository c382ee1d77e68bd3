"""Entries that have been changed or deleted. They can be seen, and restored."""

import sqlite3
from dataclasses import dataclass
from itertools import groupby
from typing import Literal, get_args

from evm_adapters.audit import Audit
from evm_adapters.hospital.workspace.record.entries import FROM_REPORTS, Entries
from evm_adapters.hospital.workspace.record.findings import Findings
from evm_adapters.hospital.workspace.record.sites import Sites
from evm_adapters.hospital.workspace.record.typed import FIELD_LABELS
from evm_adapters.hospital.workspace.store.database import Database
from evm_platform.base.errors import EvmError
from evm_platform.details.model import Details, Extent
from evm_platform.details.wording import extent_in_words, in_words

Kind = Literal["marks", "verdicts", "links", "clips", "findings", "extents", "site_versions"]

_COLUMNS = {
    "marks": "examination, site, frame, x, y, report",
    "verdicts": "examination, site, frame, accepted",
    "links": "examination, site, frame",
    "clips": "examination, site, field_of_view",
    "findings": "examination, site, finding, found, interval, report",
    "extents": "examination, NULL AS site, found, report",
    "site_versions": "NULL AS examination, site, name, closed_because",
}
_SAME_SITE = """examination = ?1 AND site IN (
    SELECT id FROM sites WHERE (SELECT coalesce(joined_to, id) FROM sites WHERE id = ?2) IN (id, joined_to))"""
_DISPLACES = {
    "marks": (f"{_SAME_SITE} AND frame = ?3", "examination", "site", "frame"),
    "verdicts": (f"{_SAME_SITE} AND frame = ?3", "examination", "site", "frame"),
    "links": (_SAME_SITE, "examination", "site"),
    "clips": ("examination = ? AND site = ?", "examination", "site"),
    "findings": ("finding = ?", "finding"),
    "extents": ("examination = ?", "examination"),
}
"""What a restored row takes the place of: a condition, and the columns that give its values."""


@dataclass(frozen=True)
class Version:
    """What one change superseded of one site."""

    kind: Kind
    id: int
    examination: int | None
    site: str | None
    """Its name as it is now."""
    words: str
    superseded: float
    superseded_by: str


@dataclass(frozen=True)
class Superseded:
    database: Database
    audit: Audit
    entries: Entries
    sites: Sites
    findings: Findings

    def of_patient(self, patient: int) -> list[Version]:
        """The one that was superseded last comes first."""
        names = {site.id: site.name for site in self.sites.all(patient)}
        holding = {each.number: each.typed for each in self.findings.of_patient(patient)}
        versions = [
            Version(
                kind,
                first["id"],
                first["examination"],
                names.get(first["site"]),
                _words(kind, rows, holding),
                *_when(first),
            )
            for kind in get_args(Kind)
            for rows in self._groups(patient, kind)
            for first in rows[:1]
        ]
        return sorted(versions, key=lambda each: each.superseded, reverse=True)

    def restore(self, patient: int, kind: Kind, version: int, by: str) -> None:
        """It then counts as a person's own entry. Whatever holds in its place is superseded in turn."""
        with self.database.transaction():
            rows = next((rows for rows in self._groups(patient, kind) if rows[0]["id"] == version), None)
            if rows is None:
                raise EvmError("That entry has been restored or moved meanwhile. Look at the list again.")
            if kind == "site_versions":
                self._restore_site(rows[0], by)
                return
            condition, *columns = _DISPLACES[kind]
            for row in rows:
                self.entries.supersede_where(kind, by, condition, *(row[each] for each in columns))
            own = ", report = NULL" if kind in FROM_REPORTS else ""
            for row in rows:
                self.database.change(
                    f"UPDATE {kind} SET superseded = NULL, superseded_by = NULL{own} WHERE id = ?", row["id"]
                )
            self.audit.record(by, "restored an entry", rows[0]["examination"], kind=kind, entries=len(rows))

    def _restore_site(self, row: sqlite3.Row, by: str) -> None:
        site = self.sites.by_id(row["site"])
        if row["name"]:
            self.sites.rename(site.patient, site.uid, row["name"], by)
        else:
            self.sites.reopen(site.patient, site.uid, by)
            self.sites.close(site.patient, site.uid, row["closed_because"], by)
        self.database.change("DELETE FROM site_versions WHERE id = ?", row["id"])

    def _groups(self, patient: int, kind: Kind) -> list[list[sqlite3.Row]]:
        owner, table = ("site", "sites") if kind == "site_versions" else ("examination", "examinations")
        rows = self.database.rows(
            f"""SELECT id, superseded, superseded_by, {_COLUMNS[kind]} FROM {kind}
            WHERE {owner} IN (SELECT id FROM {table} WHERE patient = ?) AND superseded NOTNULL
            ORDER BY superseded, examination, site, id""",
            patient,
        )
        if kind not in ("marks", "links"):
            return [[row] for row in rows]
        return [list(own) for _, own in groupby(rows, lambda row: (row["superseded"], row["examination"], row["site"]))]


def _when(row: sqlite3.Row) -> tuple[float, str]:
    return row["superseded"], row["superseded_by"]


def _words(kind: Kind, rows: list[sqlite3.Row], holding: dict[int, dict[str, str]]) -> str:
    """`holding` has the findings that hold, by their numbers."""
    row = rows[0]
    match kind:
        case "marks":
            return "Marked " + ", and ".join(map(_place, rows))
        case "verdicts":
            return f"{'Accepted' if row['accepted'] else 'Rejected'} in frame {row['frame']}"
        case "links":
            return f"Linked to frame {', '.join(str(each['frame']) for each in rows)}"
        case "clips":
            width = row["field_of_view"]
            return "Endomicroscopy clip" + (f", with a field of view of {width:g} µm" if width else "")
        case "findings":
            words = in_words(Details.model_validate_json(row["found"]))
            words |= {"next_surveillance": row["interval"]} if row["interval"] else {}
            return _differences(words, holding.get(row["finding"], {}))
        case "extents":
            return extent_in_words(Extent.model_validate_json(row["found"]))
    return f"Named '{row['name']}'" if row["name"] else f"Closed: {row['closed_because']}"


def _differences(old: dict[str, str], now: dict[str, str]) -> str:
    """All that restoring it would change. If nothing would, or nothing holds in its place, then all that it says."""
    changed = [column for column in FIELD_LABELS if old.get(column) != now.get(column)]
    if not (now and changed):
        return "; ".join(f"{FIELD_LABELS[column]}: {value}" for column, value in old.items())
    return "; ".join(
        f"{FIELD_LABELS[each]}: {old.get(each, 'empty')} (now {now.get(each, 'empty')})" for each in changed
    )


def _place(mark: sqlite3.Row) -> str:
    point = "" if mark["x"] is None else f" at {mark['x']:.0f}, {mark['y']:.0f}"
    return f"in frame {mark['frame']}{point}"
