"""What each examination found. A finding belongs to its examination, and only points to a site."""

import json
import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from evm_adapters.audit import Audit
from evm_adapters.hospital.workspace.record.entries import BY_REJECTION, BY_REPORT, Entries
from evm_adapters.hospital.workspace.record.errors import FieldError
from evm_adapters.hospital.workspace.record.examinations import Examinations
from evm_adapters.hospital.workspace.record.extents import Extents
from evm_adapters.hospital.workspace.record.intervals import after_interval, as_interval
from evm_adapters.hospital.workspace.record.sites import Sites
from evm_adapters.hospital.workspace.record.stored import StoredExamination
from evm_adapters.hospital.workspace.record.typed import check_unchanged, read_typed, refusal
from evm_adapters.hospital.workspace.store.database import Database
from evm_platform.base.errors import EvmError
from evm_platform.details.model import Details, Extent
from evm_platform.details.wording import in_words
from evm_platform.pipeline.mark.detailing import stated_details, stated_extent
from evm_platform.pipeline.mark.marks import Mark

DUE = "next_surveillance"
_NOTHING = Details()

# Of two sites that have been joined, the findings of the one that was kept come last, so its place holds.
_SELECT = """
    SELECT findings.*, kept.uid, took_place FROM examinations JOIN findings ON examination = examinations.id
    LEFT JOIN sites ON sites.id = site LEFT JOIN sites kept ON kept.id = coalesce(sites.joined_to, sites.id)
    WHERE {} ORDER BY sites.id = kept.id, finding, findings.id
"""


@dataclass(frozen=True)
class Finding:
    number: int
    """It stays when the finding is edited."""
    examination: int
    site: int | None
    """None for the next surveillance of the patient as a whole."""
    uid: str | None
    """That of its site, or of the one to which that has been joined."""
    details: Details
    interval: str = ""
    """If its next surveillance was given so."""

    @classmethod
    def of(cls, row: sqlite3.Row) -> "Finding":
        """It was checked when it was entered, and checking again would slow every screen of a long record."""
        found = json.loads(row["found"])
        if row["interval"]:
            found[DUE] = after_interval(row["took_place"], row["interval"])
        elif found.get(DUE):
            found[DUE] = date.fromisoformat(found[DUE])
        details = _NOTHING.model_copy(update=found)
        return cls(row["finding"], row["examination"], row["site"], row["uid"], details, row["interval"])

    @property
    def typed(self) -> dict[str, str]:
        """By column, as a form shows it."""
        return in_words(self.details) | ({DUE: self.interval} if self.interval else {})


@dataclass(frozen=True)
class Findings:
    database: Database
    audit: Audit
    examinations: Examinations
    entries: Entries
    sites: Sites
    extents: Extents

    def of_patient(self, patient: int) -> list[Finding]:
        return [Finding.of(row) for row in self._rows("examinations.patient = ? AND superseded ISNULL", patient)]

    def of_examination(self, examination: int) -> list[Finding]:
        return [Finding.of(row) for row in self._rows("examination = ? AND superseded ISNULL", examination)]

    def change(
        self,
        examination: int,
        uid: str | None,
        values: Mapping[str, Any],
        by: str,
        before: Mapping[str, str] | None = None,
        number: int | None = None,
    ) -> None:
        """Edit the finding with this number, or else the site's own first. Without a site, give the patient a date.

        `values` are by column, as people type them. An empty one clears its column, and other columns stay.
        `before` is what the person saw in those columns. `next_surveillance` may be an interval.
        """
        with self.database.transaction():
            stored = self.examinations.get(examination)
            old = self._numbered(examination, number) if number else self._first(stored, uid)
            new = _edited(old, values, stored)
            wanted = {column: new.typed.get(column, "") for column in values}
            check_unchanged(before or {}, old.typed, {**(before or {}), **wanted})
            self._save(old, new, by)

    def add(self, examination: int, uid: str, values: Mapping[str, Any], by: str) -> None:
        """A further finding of a site, such as its second specimen."""
        with self.database.transaction():
            stored = self.examinations.get(examination)
            empty = self._empty(stored, uid)
            new = _edited(empty, values, stored)
            # A form that is sent twice adds one.
            if not any((each.uid, each.typed) == (new.uid, new.typed) for each in self.of_examination(examination)):
                self._save(empty, new, by)

    def take_from_marks(self, examination: int, marks: Sequence[Mark], by: str) -> None:
        """The marks have their tracking UIDs. They add details, and clear none."""
        for uid, stated in _stated_by_uid(marks).items():
            self.change(examination, uid, stated.known, by)
        if values := Extent(**stated_extent(marks)).model_dump():
            self.extents.change(examination, values, by)

    def take_from_report(self, examination: int, marks: Sequence[Mark], report: int, by: str) -> None:
        stored = self.examinations.get(examination)
        for uid, stated in _stated_by_uid(marks).items():
            self._take(stored, self._first(stored, uid), stated, report)
            self._note(by, examination, uid, sorted(stated.known))
        self.extents.take_from_report(examination, Extent(**stated_extent(marks)), report)

    def _take(self, stored: StoredExamination, old: Finding, stated: Details, report: int) -> None:
        """A report replaces what older ones said. It only adds to what a person or a newer report said.

        Its own version is then kept as superseded. But another histology is shown beside the first, unless that was
        entered or corrected with this report in hand.
        """
        new, newer = _with(old, stated.known), stored.reports_newer_than(report)
        if new == old:
            return
        versions = self._rows("finding = ?", old.number)
        sources = {row["report"] for row in versions if row["superseded_by"] != BY_REJECTION}
        by_hand = None in sources or any(
            row["superseded_by"] not in (None, BY_REPORT, BY_REJECTION) for row in versions
        )
        if not (by_hand or sources & newer):
            self._replace(new, BY_REPORT, report)
            return
        ever_given = {column for row in versions for column in Finding.of(row).typed}
        completed = _with(old, {column: value for column, value in stated.known.items() if column not in ever_given})
        if completed != old:
            self._replace(completed, BY_REPORT, None if by_hand else max(sources & newer))
        if completed == new:
            return
        self.entries.supersede("findings", [self._insert(new, report)], BY_REPORT)
        given = {
            Finding.of(row).details.histology
            for row in self._rows("examination = ? AND site = ?", stored.id, old.site)
            if row["report"] != report
        }
        if stated.histology and stated.histology not in given and not sources & newer:
            specimen = Details(specimen=stated.specimen, histology=stated.histology)
            self._insert(replace(old, number=self._next_number(), details=specimen, interval=""), report)

    def _first(self, stored: StoredExamination, uid: str | None) -> Finding:
        empty = self._empty(stored, uid)
        own = [row for row in self._rows("examination = ?", stored.id) if row["uid"] == empty.uid]
        if holding := [Finding.of(row) for row in own if not row["superseded"]]:
            return min(holding, key=lambda each: each.site != empty.site)
        cleared = [row["finding"] for row in own if row["site"] == empty.site]
        return replace(empty, number=cleared[0]) if cleared else empty

    def _numbered(self, examination: int, number: int) -> Finding:
        """It may have been cleared meanwhile."""
        versions = self._rows("examination = ? AND finding = ?", examination, number)
        if not versions:
            raise EvmError("The examination has no such finding any more. Reload the page.")
        holding = next((row for row in versions if not row["superseded"]), None)
        return Finding.of(holding) if holding else replace(Finding.of(versions[0]), details=Details(), interval="")

    def _empty(self, stored: StoredExamination, uid: str | None) -> Finding:
        if uid is None:
            return Finding(self._next_number(), stored.id, None, None, Details())
        site = self.sites.get(stored.patient, uid)
        return Finding(self._next_number(), stored.id, site.id, self.sites.by_id(site.kept).uid, Details())

    def _next_number(self) -> int:
        return int(self.database.rows("SELECT 1 + coalesce(max(finding), 0) FROM findings")[0][0])

    def _save(self, old: Finding, new: Finding, by: str) -> None:
        if columns := sorted({column for column, _ in old.typed.items() ^ new.typed.items()}):
            self._replace(new, by)
            self._note(by, new.examination, new.uid, columns)

    def _replace(self, finding: Finding, by: str, report: int | None = None) -> None:
        self.entries.supersede_where("findings", by, "finding = ?", finding.number)
        if finding.typed:
            self._insert(finding, report)

    def _insert(self, finding: Finding, report: int | None) -> int:
        return self.database.insert(
            "findings",
            finding=finding.number,
            examination=finding.examination,
            site=finding.site,
            found=finding.details.model_dump_json(exclude={DUE} if finding.interval else None),
            interval=finding.interval,
            report=report,
        )

    def _note(self, by: str, examination: int, uid: str | None, columns: list[str]) -> None:
        # The values are clinical and may be free text, which the audit record must not hold.
        if uid:
            self.audit.record(by, "entered a site's details", examination, site=uid, columns=columns)
        else:
            self.audit.record(by, "entered the patient's next surveillance", examination)

    def _rows(self, condition: str, *values: object) -> list[sqlite3.Row]:
        return self.database.rows(_SELECT.format(condition), *values)


def _stated_by_uid(marks: Sequence[Mark]) -> dict[str, Details]:
    uids = {mark.site: mark.tracking_uid or "" for mark in marks}
    stated = {uids[name]: Details(**columns) for name, columns in stated_details(marks).items()}
    return {uid: details for uid, details in stated.items() if details.known}


def _with(finding: Finding, values: Mapping[str, Any]) -> Finding:
    details = finding.details.model_copy(update=values)
    same_date = details.next_surveillance == finding.details.next_surveillance
    return replace(finding, details=details, interval=finding.interval if same_date else "")


def _edited(old: Finding, values: Mapping[str, Any], stored: StoredExamination) -> Finding:
    if old.site is None and set(values) - {DUE}:
        raise EvmError("Only the next surveillance can be given without a site. Choose the site.")
    if interval := as_interval(str(values.get(DUE))):
        values = {**values, DUE: after_interval(stored.took_place, interval)}
        if values[DUE] is None:
            raise refusal(DUE, "the examination's date does not exist, so no interval counts from it. Give a date.")
    try:
        given = read_typed(Details, values)
    except FieldError as error:
        hint = " An interval such as 6 weeks, 18 months or 3 years serves too." if error.field == DUE else ""
        raise FieldError(f"{error}{hint}", error.field) from None
    if (due := given.next_surveillance) and f"{due:%Y%m%d}" < stored.date:
        raise refusal(DUE, f"{due} is before this examination. Check the year.")
    details = old.details.model_copy(update={column: getattr(given, column) for column in values})
    return replace(old, details=details, interval=interval if DUE in values else old.interval)
