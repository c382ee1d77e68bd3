"""An examination's marks, which are saved at once; the baseline follows through a job."""

import uuid
from collections.abc import Sequence

from evm_adapters.hospital.workspace.part import Part
from evm_platform.base.errors import EvmError
from evm_platform.pipeline.mark.marks import Mark
from evm_platform.pipeline.mark.tracking_uids import check_sites, tracking_uids


class Marks(Part):
    def get(self, examination: int) -> list[Mark]:
        rows = self._database.rows(
            "SELECT site, tracking_uid, frame, x, y FROM marks WHERE examination = ? ORDER BY rowid", examination
        )
        return [Mark(**row) for row in rows]

    def set(self, examination: int, marks: Sequence[Mark], by: str) -> list[Mark]:
        """Replace all marks, and return them with their tracking UIDs.

        A mark without a UID takes that of its namesake, here or among the sites that were looked for here.
        So rename a site by keeping its UID, and give a new site a name that is not in use.
        """
        check_sites(marks)
        if any(mark.frame is None for mark in marks):
            raise EvmError("A mark in the workspace needs its frame number.")
        with self._database.transaction():
            self._workspace.examinations.get(examination)
            identified = self._identify(examination, marks)
            self._database.rows("DELETE FROM marks WHERE examination = ?", examination)
            for mark in identified:
                values = examination, mark.site, mark.tracking_uid, mark.frame, mark.x, mark.y
                self._database.rows("INSERT INTO marks VALUES (?, ?, ?, ?, ?, ?)", *values)
            places = [[mark.tracking_uid, mark.frame, mark.x, mark.y] for mark in identified]
            self._audit.record(by, "marked", examination, marks=places)
            self._jobs.request(examination, "mark")
        return identified

    def with_visits(self, examination: int) -> list[Mark]:
        """What its baseline is marked with: its own marks, and the best frame of each accepted visit."""
        marks = self.get(examination)
        names = {mark.tracking_uid: mark.site for mark in marks}
        taken = {(mark.tracking_uid, mark.frame) for mark in marks}
        run = self._workspace.runs.get(examination)
        for site in run.result.sites if run else []:
            uid, name = site.tracking_uid, names.get(site.tracking_uid, site.name)
            if uid not in names and name in names.values():
                name = f"{name[:50]} (earlier)"
            marks += [
                Mark(site=name, tracking_uid=uid, frame=visit.best_frame, x=visit.x, y=visit.y)
                for visit in site.visits
                if visit.accepted and (uid, visit.best_frame) not in taken
            ]
        placed = {mark.tracking_uid for mark in marks if mark.x is not None}
        return [mark for mark in marks if mark.x is not None or mark.tracking_uid not in placed]

    def _identify(self, examination: int, marks: Sequence[Mark]) -> list[Mark]:
        run = self._workspace.runs.get(examination)
        names = {site.tracking_uid: site.name for site in run.result.sites} if run else {}
        names |= {mark.tracking_uid: mark.site for mark in self.get(examination) if mark.tracking_uid}
        known = {name: uid for uid, name in names.items()}
        # A live recording has no content yet, and a deleted site's UID must not return with its name.
        origin = [uuid.uuid4().hex], ""
        uids = tracking_uids(marks, known, origin)
        return [mark.model_copy(update={"tracking_uid": uids[mark.site]}) for mark in marks]
