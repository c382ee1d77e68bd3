"""An examination's marks, which are saved at once; the baseline follows through a job."""

import sqlite3
import uuid
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from evm_adapters.audit import Audit
from evm_adapters.hospital.workspace.record.entries import BY_REJECTION, BY_REPORT, Entries
from evm_adapters.hospital.workspace.record.examinations import Examinations
from evm_adapters.hospital.workspace.record.findings import Findings
from evm_adapters.hospital.workspace.record.sites import Attestation, Sites, StoredSite
from evm_adapters.hospital.workspace.store.database import Database
from evm_platform.base.errors import EvmError
from evm_platform.pipeline.mark.marks import Mark
from evm_platform.pipeline.mark.tracking_uids import check_sites, tracking_uids


def in_use(attestations: Iterable[Attestation]) -> list[Attestation]:
    """What one examination's baseline is marked with. Marks win over visits, both over links, a point over a scene."""
    first: dict[tuple[str, int], Attestation] = {}
    for each in attestations:
        first.setdefault((each.uid, each.frame), each)
    seen = {each.uid for each in first.values() if each.kind == "mark" or (each.kind == "visit" and each.x is not None)}
    kept = [each for each in first.values() if each.kind != "link" or each.uid not in seen]
    placed = {each.uid for each in kept if each.x is not None}
    return [each for each in kept if each.x is not None or each.uid not in placed]


@dataclass(frozen=True)
class Marks:
    database: Database
    audit: Audit
    examinations: Examinations
    entries: Entries
    sites: Sites
    findings: Findings

    def get(self, examination: int) -> list[Mark]:
        """By the numbers of their sites, and then by frame."""
        numbers = {site.uid: site.number for site in self.sites.all(self.examinations.patient_of(examination))}
        marks = [each for each in self.sites.attestations(examination) if each.kind == "mark"]
        return [each.mark for each in sorted(marks, key=lambda each: (numbers[each.uid], each.frame))]

    def in_use(self, examination: int) -> list[Mark]:
        return [each.mark for each in in_use(self.sites.attestations(examination))]

    def set(self, examination: int, marks: Sequence[Mark], by: str) -> list[Mark]:
        """Replace all marks, and return them with their tracking UIDs.

        A mark without a UID belongs to the patient's site of that name, if there is one.
        So rename a site by keeping its UID, and give a new site a name that is not in use.
        """
        with self.database.transaction():
            patient = self.examinations.patient_of(examination)
            identified = self._identified(patient, marks)
            for uid, name in {mark.tracking_uid or "": mark.site for mark in identified}.items():
                if (site := self.sites.find(patient, uid)) and not site.joined_to:
                    self.sites.rename(patient, uid, name, by)
            holding = [row for row in self._rows(examination) if not row["superseded"]]
            # Those of sites that lose all go first, which frees their names.
            wanted = {site.kept for mark in identified if (site := self.sites.find(patient, mark.tracking_uid or ""))}
            self.entries.supersede("marks", [row["id"] for row in holding if row["kept"] not in wanted], by)
            self._replace(examination, holding, self._with_sites(patient, identified), by)
            self.findings.take_from_marks(examination, identified, by)
            return self._noted(examination, by)

    def take_from_report(self, examination: int, marks: Sequence[Mark], report: int, by: str) -> None:
        """Site by site, it replaces what older reports said. Where a person or a newer report has spoken, that stands.

        Its own marks are then kept as superseded. It renames no site that another examination knows.
        """
        with self.database.transaction():
            stored = self.examinations.get(examination)
            newer = stored.reports_newer_than(report)
            placed, by_site = self._with_sites(stored.patient, self._namesakes(examination, marks)), defaultdict(list)
            for site, mark in placed:
                by_site[site.kept].append((site, mark))
            rows = self._rows(examination)
            for kept, own in by_site.items():
                known = [row for row in rows if row["kept"] == kept]
                holding = [row for row in known if not row["superseded"]]
                if any(_stands(row, newer) for row in known):
                    self._keep_as_superseded(examination, holding, own, report)
                else:
                    self._replace(examination, holding, own, BY_REPORT, report)
                    self._take_name(examination, *own[0])
            identified = [mark.model_copy(update={"tracking_uid": site.uid}) for site, mark in placed]
            self.findings.take_from_report(examination, identified, report, by)
            self._noted(examination, by)

    def empty_frames(self, examination: int) -> list[int]:
        """Frames that someone has found to show no site. Only a study's truth needs them."""
        rows = self.database.rows("SELECT frame FROM empty_frames WHERE examination = ? ORDER BY rowid", examination)
        return [frame for (frame,) in rows]

    def set_empty_frames(self, examination: int, frames: Sequence[int], by: str) -> None:
        with self.database.transaction():
            self.database.change("DELETE FROM empty_frames WHERE examination = ?", examination)
            for frame in dict.fromkeys(frames):
                self.database.insert("empty_frames", examination=examination, frame=frame)
            self.audit.record(by, "labelled frames as empty", examination, frames=list(frames))

    def _rows(self, examination: int) -> list[sqlite3.Row]:
        return self.database.rows(
            """SELECT marks.*, coalesce(joined_to, site) AS kept FROM marks JOIN sites ON sites.id = site
            WHERE examination = ?""",
            examination,
        )

    def _identified(self, patient: int, marks: Sequence[Mark]) -> list[Mark]:
        check_sites(marks)
        if any(mark.frame is None for mark in marks):
            raise EvmError("A mark in the workspace needs its frame number.")
        known = {site.name: site.uid for site in self.sites.of_patient(patient)}
        # A live recording has no content yet, and a deleted site's UID must not return with its name.
        uids = tracking_uids(marks, known, origin=([uuid.uuid4().hex], ""))
        return [mark.model_copy(update={"tracking_uid": uids[mark.site]}) for mark in marks]

    def _namesakes(self, examination: int, marks: Sequence[Mark]) -> list[Mark]:
        """A viewer may give a site a new UID at each export. So an unknown one means its namesake here, if any."""
        patient = self.examinations.patient_of(examination)
        identified = self._identified(patient, marks)
        stated = {mark.tracking_uid for mark in identified}
        here = {each.site: each.tracking_uid for each in self.get(examination) if each.tracking_uid not in stated}
        return [
            mark.model_copy(update={"tracking_uid": here[mark.site]})
            if mark.site in here and not self.sites.find(patient, mark.tracking_uid or "")
            else mark
            for mark in identified
        ]

    def _with_sites(self, patient: int, marks: Sequence[Mark]) -> list[tuple[StoredSite, Mark]]:
        sites: dict[str, StoredSite] = {}
        for mark in marks:
            if (uid := mark.tracking_uid or "") not in sites:
                sites[uid] = self.sites.find_kin(patient, uid, uid) or self.sites.create(patient, uid, mark.site)
        return [(sites[mark.tracking_uid or ""], mark) for mark in marks]

    def _replace(
        self,
        examination: int,
        holding: list[sqlite3.Row],
        marks: list[tuple[StoredSite, Mark]],
        by: str,
        report: int | None = None,
    ) -> None:
        """A mark that is moved keeps its own site, if that has been joined to another."""
        old = {(row["kept"], row["frame"]): row for row in holding}
        staying = set()
        for place, (site, mark) in {(site.kept, mark.frame): (site, mark) for site, mark in marks}.items():
            before = old.get(place)
            if before and (before["x"], before["y"]) == (mark.x, mark.y):
                staying.add(before["id"])
                if report:
                    self.database.change("UPDATE marks SET report = ? WHERE id = ?", report, before["id"])
            else:
                self._insert(examination, before["site"] if before else site.id, mark, report)
        self.entries.supersede("marks", [row["id"] for row in holding if row["id"] not in staying], by)

    def _keep_as_superseded(
        self, examination: int, holding: list[sqlite3.Row], marks: list[tuple[StoredSite, Mark]], report: int
    ) -> None:
        known = {(row["frame"], row["x"], row["y"]) for row in holding}
        others = [(site, mark) for site, mark in marks if (mark.frame, mark.x, mark.y) not in known]
        rows = [self._insert(examination, site.id, mark, report) for site, mark in others]
        self.entries.supersede("marks", rows, BY_REPORT)

    def _take_name(self, examination: int, site: StoredSite, mark: Mark) -> None:
        if site.name == mark.site or site.joined_to or self.sites.was_renamed(site.id):
            return
        attestations = self.sites.attestations_of_patient(site.patient)
        if all(each.examination == examination for each in attestations if each.uid == site.uid):
            self.sites.update(site.id, name=self.sites.free_name(site.patient, mark.site, site.id))

    def _insert(self, examination: int, site: int, mark: Mark, report: int | None) -> int:
        place = mark.model_dump(include={"frame", "x", "y"})
        return self.database.insert("marks", examination=examination, site=site, report=report, **place)

    def _noted(self, examination: int, by: str) -> list[Mark]:
        marks = self.get(examination)
        places = [[mark.tracking_uid, mark.frame, mark.x, mark.y] for mark in marks]
        self.audit.record(by, "marked", examination, marks=places)
        return marks


def _stands(row: sqlite3.Row, newer: Collection[int]) -> bool:
    """Whether a person has placed or deleted it, or a newer report has."""
    if row["superseded"]:
        return row["superseded_by"] not in (BY_REPORT, BY_REJECTION)
    return row["report"] is None or row["report"] in newer
