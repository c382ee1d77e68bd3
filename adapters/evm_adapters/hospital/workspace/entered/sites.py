"""A patient's sites. Each has one tracking UID for life, and attestations from any number of examinations."""

from dataclasses import dataclass
from itertools import count
from typing import Literal

from evm_adapters.hospital.workspace.part import Part
from evm_platform.base.errors import EvmError
from evm_platform.baseline.sites import MAX_NAME_LENGTH
from evm_platform.pipeline.mark.marks import Mark

MAX_REASON_LENGTH = 200

# What was entered for another patient's site does not count, but is kept in case the move is undone.
_EVIDENCE = """
    SELECT entry.examination, '{kind}' AS kind, kept.uid, kept.name, entry.frame, entry.x, entry.y
    FROM examinations CROSS JOIN {table} entry ON entry.examination = examinations.id
    JOIN sites ON sites.id = entry.site AND sites.patient = examinations.patient
    JOIN sites kept ON kept.id = coalesce(sites.joined_to, sites.id)
    WHERE {condition} ORDER BY entry.rowid
"""
_SOURCES = (("mark", "marks", "TRUE"), ("visit", "verdicts", "accepted"), ("link", "links", "TRUE"))


@dataclass(frozen=True)
class StoredSite:
    id: int
    patient: int
    uid: str
    name: str
    joined_to: int | None
    closed_after: int | None
    closed_because: str

    def is_open_in(self, examination: int) -> bool:
        return self.closed_after is None or examination <= self.closed_after


@dataclass(frozen=True)
class Attestation:
    """A person has said that a site is in a frame: by a mark, by accepting a visit, or by a link."""

    examination: int
    kind: Literal["mark", "visit", "link"]
    uid: str
    name: str
    frame: int
    x: float | None
    y: float | None

    @property
    def mark(self) -> Mark:
        return Mark(site=self.name, tracking_uid=self.uid, frame=self.frame, x=self.x, y=self.y)


class Sites(Part):
    def all(self, patient: int) -> list[StoredSite]:
        """Those too that are joined to another, and those whose marks have all been deleted."""
        rows = self._database.rows("SELECT * FROM sites WHERE patient = ? ORDER BY id", patient)
        return [StoredSite(**row) for row in rows]

    def of_patient(self, patient: int) -> list[StoredSite]:
        """Those that people see."""
        with_attestations = {each.uid for each in self.attestations_of_patient(patient)}
        return [site for site in self.all(patient) if site.uid in with_attestations]

    def find(self, patient: int, uid: str) -> StoredSite | None:
        row = self._database.row("SELECT * FROM sites WHERE patient = ? AND uid = ?", patient, uid)
        return StoredSite(**row) if row else None

    def get(self, patient: int, uid: str) -> StoredSite:
        if (site := self.find(patient, uid)) is None:
            raise EvmError("The patient has no such site any more. Reload the page.")
        return site

    def attestations(self, examination: int) -> list[Attestation]:
        """Marks, then accepted visits, then links."""
        return self._attestations("examinations.id = ?", examination)

    def attestations_of_patient(self, patient: int) -> list[Attestation]:
        return self._attestations("examinations.patient = ?", patient)

    def with_a_point(self, patient: int) -> set[str]:
        """The UIDs of the sites that someone has placed at a point, and of those joined to one. Others are scenes."""
        placed = {each.uid for each in self.attestations_of_patient(patient) if each.x is not None}
        sites = self.all(patient)
        numbers = {site.id for site in sites if site.uid in placed}
        return {site.uid for site in sites if (site.joined_to or site.id) in numbers}

    def create(self, patient: int, uid: str, name: str) -> int:
        """A name that is taken gets a number."""
        return self._database.insert("sites", patient=patient, uid=uid, name=self.free_name(patient, name))

    def free_name(self, patient: int, wanted: str, own: int | None = None) -> str:
        """A site that has nothing left gives up its name."""
        others = {site.name: site for site in self.all(patient) if site.id != own and not site.joined_to}
        if wanted not in others:
            return wanted
        stem = wanted[: MAX_NAME_LENGTH - len(" (9999)")]
        numbered = next(name for number in count(2) if (name := f"{stem} ({number})") not in others)
        if others[wanted] in self.of_patient(patient):
            return numbered
        self._database.rows("UPDATE sites SET name = ? WHERE id = ?", numbered, others[wanted].id)
        return wanted

    def rename(self, patient: int, uid: str, name: str, by: str) -> None:
        name = Mark(site=name.strip(), frame=1).site
        with self._database.transaction():
            site = self.get(patient, uid)
            if self.free_name(patient, name, site.id) != name:
                raise EvmError(f"The patient has another site named '{name}'. Choose another name, or join the two.")
            self._change(site, by, "renamed a site", name=name)

    def close(self, patient: int, uid: str, reason: str, by: str) -> None:
        """Examinations that are added from now on do not look for it."""
        if not 0 < len(reason := reason.strip()) <= MAX_REASON_LENGTH:
            raise EvmError(f"Say why the site is closed, in up to {MAX_REASON_LENGTH} characters.")
        with self._database.transaction():
            ((newest,),) = self._database.rows("SELECT max(id) FROM examinations")
            self._change(self.get(patient, uid), by, "closed a site", closed_after=newest, closed_because=reason)

    def reopen(self, patient: int, uid: str, by: str) -> None:
        with self._database.transaction():
            self._change(self.get(patient, uid), by, "reopened a site", closed_after=None, closed_because="")

    def join(self, patient: int, uid: str, kept_uid: str, by: str) -> None:
        """The first site's attestations count for the second, until they are separated again."""
        with self._database.transaction():
            site, kept = self.get(patient, uid), self.get(patient, kept_uid)
            if site == kept or site.joined_to or kept.joined_to:
                raise EvmError("Choose two different sites, of which neither has been joined to another.")
            if site.closed_after is None and kept.closed_after is not None:
                raise EvmError(f"'{kept.name}' is closed. Reopen it first, or close '{site.name}' too.")
            self._check_not_marked_together(site, kept)
            self._database.rows("UPDATE sites SET joined_to = ? WHERE joined_to = ?", kept.id, site.id)
            self._work_again(patient, uid)
            self._change(site, by, "joined two sites", joined_to=kept.id)

    def separate(self, patient: int, uid: str, by: str) -> None:
        with self._database.transaction():
            site = self.get(patient, uid)
            name = self.free_name(patient, site.name, site.id)
            self._change(site, by, "separated two sites", joined_to=None, name=name)
            self._work_again(patient, uid)

    def _change(self, site: StoredSite, by: str, action: str, **columns: object) -> None:
        changes = ", ".join(f"{column} = ?" for column in columns)
        self._database.rows(f"UPDATE sites SET {changes} WHERE id = ?", *columns.values(), site.id)
        # Names and reasons are free text, which the audit record must not hold.
        self._audit.record(by, action, patient=site.patient, site=site.uid)
        self._workspace.runs.refresh(site.patient)
        self._workspace.reports.refresh(site.patient)

    def _work_again(self, patient: int, uid: str) -> None:
        """A site's marks and verdicts now count for another."""
        for examination in {each.examination for each in self.attestations_of_patient(patient) if each.uid == uid}:
            self._jobs.request(examination, "mark")
        for stored in self._workspace.examinations.of_patient(patient):
            if any(each.uid == uid for each in self._workspace.verdicts.get(stored.id)):
                self._jobs.request(stored.id, "report")

    def _check_not_marked_together(self, site: StoredSite, kept: StoredSite) -> None:
        marks = [each for each in self.attestations_of_patient(site.patient) if each.kind == "mark"]
        frames = ({(each.examination, each.frame) for each in marks if each.uid == one.uid} for one in (site, kept))
        for examination, frame in sorted(set.intersection(*frames)):
            raise EvmError(f"Both are marked in frame {frame} of examination {examination}. Delete one mark first.")

    def _attestations(self, condition: str, value: int) -> list[Attestation]:
        queries = (
            _EVIDENCE.format(kind=kind, table=table, condition=f"{condition} AND {counts}")
            for kind, table, counts in _SOURCES
        )
        return [Attestation(**row) for query in queries for row in self._database.rows(query, value)]
