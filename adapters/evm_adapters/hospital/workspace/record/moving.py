"""Entries go wherever their examination goes. A site that then has entries under two patients is split in two."""

from collections.abc import Collection
from dataclasses import dataclass

from evm_adapters.dicom.placeholders import new_uid
from evm_adapters.hospital.workspace.record.entries import OF_A_SITE
from evm_adapters.hospital.workspace.record.sites import Sites, StoredSite
from evm_adapters.hospital.workspace.store.database import Database

_STRAY = " UNION ".join(
    f"""SELECT site, sites.number FROM examinations CROSS JOIN {table} ON examination = examinations.id
    JOIN sites ON sites.id = site WHERE examinations.patient = ?1 AND sites.patient != ?1"""
    for table in OF_A_SITE
)
_ENTRIES = " UNION ALL ".join(
    f"""SELECT examination, superseded NOTNULL AS gone, '{table}' != 'marks' AS is_no_mark FROM {table}
    WHERE site IN (SELECT id FROM sites WHERE patient = ?2 AND ?1 IN (id, joined_to))"""
    for table in OF_A_SITE
)
_FIRST_MARKED_FOR = f"""
    SELECT patient FROM ({_ENTRIES}) JOIN examinations ON id = examination
    ORDER BY gone, is_no_mark, ordered_at, id LIMIT 1
"""


@dataclass(frozen=True)
class Move:
    """Both sites are as they were before the move."""

    source: StoredSite
    target: StoredSite
    is_new: bool
    takes_uid: bool
    """The first mark has moved, and the tracking UID with it."""


@dataclass(frozen=True)
class Moving:
    database: Database
    sites: Sites

    def adopt(self, patient: int, by: str, reported: Collection[int]) -> list[Move]:
        """Give the patient a site for each other patient's that their examinations have entries for.

        A site never leaves its patient, who so keeps its number and name. If it was split before, the parts reunite.
        One that has entries in a `reported` examination keeps its UID, since a report that stands names it.
        """
        moves: dict[int, Move] = {}
        for site, _ in self.database.rows(f"{_STRAY} ORDER BY 2, 1", patient):
            self._plan(self.sites.by_id(site), patient, moves, reported)
        for move in moves.values():
            self._carry_out(move, by)
        return list(moves.values())

    def _plan(self, source: StoredSite, patient: int, moves: dict[int, Move], reported: Collection[int]) -> Move:
        if source.id in moves:
            return moves[source.id]
        first = self.database.row(_FIRST_MARKED_FOR, source.id, source.patient)
        first_has_moved = first is not None and first["patient"] == patient
        gives_uid = first_has_moved and not self._has_entries_in(source, reported)
        taken = {move.target.id for move in moves.values()}
        kin = self.sites.find_kin(patient, source.uid, source.lineage)
        if kin and (kin.id not in taken or kin.uid == source.uid):
            restores_uid = gives_uid and source.uid == source.lineage != kin.uid
            restores_uid &= not self._has_entries_in(kin, reported)
            return moves.setdefault(source.id, Move(source, kin, is_new=False, takes_uid=restores_uid))
        joined = source.joined_to and self.sites.by_id(source.joined_to)
        kept = self._plan(joined, patient, moves, reported).target.kept if joined else None
        target = self.sites.create(patient, new_uid(), source.name, source.number, source.lineage)
        self.sites.update(target.id, joined_to=kept)
        if first_has_moved:
            self.sites.update(target.id, closed_after=source.closed_after, closed_because=source.closed_because)
        return moves.setdefault(source.id, Move(source, target, is_new=True, takes_uid=gives_uid))

    def _has_entries_in(self, site: StoredSite, examinations: Collection[int]) -> bool:
        """Only its own patient's count."""
        own = f"SELECT examination FROM ({_ENTRIES}) JOIN examinations ON id = examination WHERE patient = ?2"
        return any(number in examinations for (number,) in self.database.rows(own, site.id, site.patient))

    def _carry_out(self, move: Move, by: str) -> None:
        source, target = move.source, move.target
        for table in OF_A_SITE:
            self.database.change(
                f"""UPDATE {table} SET site = ? WHERE site = ?
                AND examination IN (SELECT id FROM examinations WHERE patient = ?)""",
                *(target.id, source.id, target.patient),
            )
        if move.takes_uid:
            self.sites.update(source.id, uid=new_uid() if move.is_new else target.uid)
            self.sites.update(target.id, uid=source.uid)
        if not self.database.row(_FIRST_MARKED_FOR, source.id, source.patient):
            self.database.change("UPDATE site_versions SET site = ? WHERE site = ?", target.id, source.id)
            if not move.is_new and source.name != target.name:
                self.sites.keep_version(target, by, name=source.name)
            if source.closed_because not in ("", self.sites.by_id(target.id).closed_because):
                self.sites.keep_version(target, by, closed_because=source.closed_because)
