"""An examination's marks, which are saved at once; the baseline follows through a job."""

from collections.abc import Sequence

from evm_adapters.dicom.placeholders import new_uid
from evm_adapters.workspace.part import Part
from evm_platform.errors import EvmError
from evm_platform.sites import MAX_MARKS, MAX_SITES, Mark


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
        if len(marks) > MAX_MARKS or len({mark.site for mark in marks}) > MAX_SITES:
            raise EvmError(f"An examination takes at most {MAX_SITES} sites and {MAX_MARKS} marks. Remove some.")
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
        known = [(site.name, site.tracking_uid) for site in run.result.sites] if run else []
        known += [(mark.site, mark.tracking_uid) for mark in (*self.get(examination), *marks) if mark.tracking_uid]
        # The last name of a UID is its present one, and a name that it has given up is free for a new site.
        uids = {name: uid for uid, name in {uid: name for name, uid in known}.items()}
        identified = [
            mark.model_copy(update={"tracking_uid": mark.tracking_uid or uids.setdefault(mark.site, new_uid())})
            for mark in marks
        ]
        sites = {(mark.site, mark.tracking_uid) for mark in identified}
        if not len(sites) == len({name for name, _ in sites}) == len({uid for _, uid in sites}):
            raise EvmError("Two sites have one name, or one site has two. Give each site a name of its own.")
        return identified
