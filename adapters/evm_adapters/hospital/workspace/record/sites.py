"""A patient's sites. Each has one tracking UID and one number for life, and entries in any number of examinations."""

import time
from dataclasses import dataclass
from itertools import count
from typing import Literal

from evm_adapters.audit import Audit
from evm_adapters.hospital.workspace.record.errors import ConflictError
from evm_adapters.hospital.workspace.store.database import Database
from evm_platform.base.errors import EvmError
from evm_platform.baseline.sites import MAX_NAME_LENGTH
from evm_platform.pipeline.mark.marks import Mark

MAX_REASON_LENGTH = 200

_ATTESTATIONS = """
    SELECT examination, '{kind}' AS kind, kept.uid, kept.name, frame, x, y FROM {table} entry
    JOIN sites ON sites.id = entry.site JOIN sites kept ON kept.id = coalesce(sites.joined_to, sites.id)
    WHERE {whose} = ? AND superseded ISNULL AND {counts} ORDER BY entry.id
"""
_ATTESTING = (("mark", "marks", "TRUE"), ("visit", "verdicts", "accepted"), ("link", "links", "TRUE"))
_HAS_ENTRIES = " OR ".join(
    f"EXISTS (SELECT 1 FROM {table} WHERE site = sites.id AND superseded ISNULL AND {counts})"
    for _, table, counts in (*_ATTESTING, ("", "findings", "TRUE"), ("", "clips", "TRUE"))
)


@dataclass(frozen=True)
class StoredSite:
    id: int
    patient: int
    uid: str
    name: str
    joined_to: int | None
    closed_after: int | None
    closed_because: str
    number: int
    lineage: str

    def is_open_in(self, examination: int) -> bool:
        return self.closed_after is None or examination <= self.closed_after

    @property
    def kept(self) -> int:
        """The site that its entries count for."""
        return self.joined_to or self.id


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

    @property
    def place(self) -> "Place":
        return self.uid, self.frame, self.x, self.y


Place = tuple[str, int, float | None, float | None]
"""A site's UID, a frame, and the point in it."""


@dataclass(frozen=True)
class Sites:
    database: Database
    audit: Audit

    def all(self, patient: int) -> list[StoredSite]:
        """Those too that are joined to another, and those whose entries have all been superseded."""
        return self._where("patient = ?", patient)

    def of_patient(self, patient: int) -> list[StoredSite]:
        """Those that people see, by number."""
        kept = f"SELECT coalesce(joined_to, id) FROM sites WHERE patient = ? AND ({_HAS_ENTRIES})"
        return self._where(f"id IN ({kept})", patient)

    def find(self, patient: int, uid: str) -> StoredSite | None:
        return next(iter(self._where("patient = ? AND uid = ?", patient, uid)), None)

    def find_kin(self, patient: int, uid: str, lineage: str) -> StoredSite | None:
        """The patient's site with this UID, or else the one that a correction has split from it."""
        kin = self._where("patient = ?1 AND ?2 IN (uid, lineage)", patient, lineage)
        return self.find(patient, uid) or next(iter(kin), None)

    def get(self, patient: int, uid: str) -> StoredSite:
        if (site := self.find(patient, uid)) is None:
            raise EvmError("The patient has no such site any more. Reload the page.")
        return site

    def by_id(self, site: int) -> StoredSite:
        return self._where("id = ?", site)[0]

    def attestations(self, examination: int) -> list[Attestation]:
        """Marks, then accepted visits, then links."""
        return self._attestations("examination", examination)

    def attestations_of_patient(self, patient: int) -> list[Attestation]:
        return self._attestations("sites.patient", patient)

    def with_a_point(self, patient: int) -> set[str]:
        """The UIDs of the sites that someone has placed at a point. Others are scenes."""
        return {each.uid for each in self.attestations_of_patient(patient) if each.x is not None}

    def next_number(self, patient: int) -> int:
        return int(
            self.database.rows("SELECT 1 + coalesce(max(number), 0) FROM sites WHERE patient = ?", patient)[0][0]
        )

    def next_name(self, patient: int) -> str:
        """For a site that nobody has named. It agrees with the site's number, unless a person has taken that name."""
        taken = {site.name for site in self.of_patient(patient)}
        return next(name for number in count(self.next_number(patient)) if (name := f"Site {number}") not in taken)

    def create(self, patient: int, uid: str, name: str, number: int | None = None, lineage: str = "") -> StoredSite:
        """A name that is taken gets a suffix, and a number that is taken gives way to the next."""
        if number is None or self._where("patient = ? AND number = ?", patient, number):
            number = self.next_number(patient)
        name = self.free_name(patient, name)
        facts = {"patient": patient, "uid": uid, "name": name, "number": number, "lineage": lineage or uid}
        return self.by_id(self.database.insert("sites", **facts))

    def free_name(self, patient: int, wanted: str, own: int | None = None) -> str:
        """A site that has nothing left gives up its name."""
        others = {site.name: site for site in self.all(patient) if site.id != own and not site.joined_to}
        if wanted not in others:
            return wanted
        stem = wanted[: MAX_NAME_LENGTH - len(" (9999)")]
        numbered = next(name for number in count(2) if (name := f"{stem} ({number})") not in others)
        if others[wanted] in self.of_patient(patient):
            return numbered
        self.update(others[wanted].id, name=numbered)
        return wanted

    def rename(self, patient: int, uid: str, name: str, by: str, before: str | None = None) -> None:
        """`before` is the name that the person saw."""
        name = Mark(site=name.strip(), frame=1).site
        with self.database.transaction():
            site = self.get(patient, uid)
            if site.name == name:
                return
            if before not in (None, site.name):
                raise ConflictError(
                    f"Someone has meanwhile named it '{site.name}'. Close this, and look at it.", "name"
                )
            if self.free_name(patient, name, site.id) != name:
                raise EvmError(f"The patient has another site named '{name}'. Choose another name, or join the two.")
            self.keep_version(site, by, name=site.name)
            self._change(site, by, "renamed a site", name=name)

    def was_renamed(self, site: int) -> bool:
        return self.database.row("SELECT 1 FROM site_versions WHERE site = ? AND name != ''", site) is not None

    def close(self, patient: int, uid: str, reason: str, by: str) -> None:
        """Examinations that are added from now on do not look for it."""
        if not 0 < len(reason := reason.strip()) <= MAX_REASON_LENGTH:
            raise EvmError(f"Say why the site is closed, in up to {MAX_REASON_LENGTH} characters.")
        with self.database.transaction():
            site = self.get(patient, uid)
            if site.closed_because == reason:
                return
            if site.closed_because:
                raise ConflictError(f"It is closed already, with the reason '{site.closed_because}'.", "reason")
            ((newest,),) = self.database.rows("SELECT max(id) FROM examinations")
            self._change(site, by, "closed a site", closed_after=newest, closed_because=reason)

    def reopen(self, patient: int, uid: str, by: str) -> None:
        with self.database.transaction():
            if (site := self.get(patient, uid)).closed_because:
                self.keep_version(site, by, closed_because=site.closed_because)
                self._change(site, by, "reopened a site", closed_after=None, closed_because="")

    def join(self, patient: int, uid: str, kept_uid: str, by: str) -> None:
        """The first site's entries count for the second, until they are separated again."""
        with self.database.transaction():
            site, kept = self.get(patient, uid), self.get(patient, kept_uid)
            if site == kept or site.joined_to or kept.joined_to:
                raise EvmError("Choose two different sites, of which neither has been joined to another.")
            if site.closed_after is None and kept.closed_after is not None:
                raise EvmError(f"'{kept.name}' is closed. Reopen it first, or close '{site.name}' too.")
            self._check_not_marked_together(site, kept)
            self.database.change("UPDATE sites SET joined_to = ? WHERE joined_to = ?", kept.id, site.id)
            self._change(site, by, "joined two sites", joined_to=kept.id)

    def separate(self, patient: int, uid: str, by: str) -> None:
        with self.database.transaction():
            site = self.get(patient, uid)
            name = self.free_name(patient, site.name, site.id)
            self._change(site, by, "separated two sites", joined_to=None, name=name)

    def update(self, site: int, **columns: object) -> None:
        changes = ", ".join(f"{column} = ?" for column in columns)
        self.database.change(f"UPDATE sites SET {changes} WHERE id = ?", *columns.values(), site)

    def _change(self, site: StoredSite, by: str, action: str, **columns: object) -> None:
        self.update(site.id, **columns)
        # Names and reasons are free text, which the audit record must not hold.
        self.audit.record(by, action, patient=site.patient, site=site.uid)

    def keep_version(self, site: StoredSite, by: str, name: str = "", closed_because: str = "") -> None:
        old = {"name": name, "closed_because": closed_because}
        self.database.insert("site_versions", site=site.id, superseded=time.time(), superseded_by=by, **old)

    def _check_not_marked_together(self, site: StoredSite, kept: StoredSite) -> None:
        marks = [each for each in self.attestations_of_patient(site.patient) if each.kind == "mark"]
        frames = ({(each.examination, each.frame) for each in marks if each.uid == one.uid} for one in (site, kept))
        for examination, frame in sorted(set.intersection(*frames)):
            raise EvmError(f"Both are marked in frame {frame} of examination {examination}. Delete one mark first.")

    def _where(self, condition: str, *values: object) -> list[StoredSite]:
        rows = self.database.rows(f"SELECT * FROM sites WHERE {condition} ORDER BY number", *values)
        return [StoredSite(*row) for row in rows]

    def _attestations(self, whose: str, value: int) -> list[Attestation]:
        queries = (
            _ATTESTATIONS.format(kind=kind, table=table, whose=whose, counts=counts)
            for kind, table, counts in _ATTESTING
        )
        return [Attestation(*row) for query in queries for row in self.database.rows(query, value)]
