"""Two-run surveillance: which segment of a first run shows each earlier site."""

from collections.abc import Mapping

from evm_adapters.hospital.workspace.part import Part
from evm_platform.base.errors import EvmError
from evm_platform.baseline.model import NO_SEGMENT, Baseline
from evm_platform.pipeline.mark.linking import marks_from_pairs
from evm_platform.pipeline.mark.marks import Mark


class Links(Part):
    """A link is kept as frames, so it outlasts any new numbering of the segments."""

    def segments(self, first_run: int, baseline: Baseline) -> dict[str, int]:
        """By tracking UID."""
        links = [each for each in self._workspace.sites.attestations(first_run) if each.kind == "link"]
        return {each.uid: baseline.segment_of(each.frame) for each in links}

    def set(self, first_run: int, chosen: Mapping[str, int | None], by: str) -> None:
        """Tie each site that is named to a segment, or untie it with None. Other sites' links stay."""
        stored, sites = self._workspace.examinations.get(first_run), self._workspace.sites
        baseline = self._workspace.baselines.load(first_run)
        known = self.segments(first_run, baseline)
        changes = {uid: segment for uid, segment in chosen.items() if segment != known.get(uid)}
        marks = self._marks(first_run, baseline, {uid: segment for uid, segment in changes.items() if segment})
        with self._database.transaction():
            if self._workspace.examinations.get(first_run).numbering != stored.numbering:
                raise EvmError("The examination's pictures have changed meanwhile. Reload the page.")
            for uid in changes:
                site = sites.get(stored.patient, uid)
                self._database.rows(
                    """DELETE FROM links WHERE examination = ?1
                    AND site IN (SELECT id FROM sites WHERE ?2 IN (id, joined_to))""",
                    *(first_run, site.id),
                )
                for mark in marks.get(uid, []):
                    place = mark.model_dump(include={"frame", "x", "y"})
                    self._database.insert("links", examination=first_run, site=site.id, **place)
            self._audit.record(by, "linked", first_run, segments=changes)
            self._jobs.request(first_run, "mark")

    def earlier(self, first_run: int) -> Baseline | None:
        """The sites that can be linked, with their earlier views."""
        history = self._workspace.history
        search = history.baseline(history.settled_before(self._workspace.examinations.get(first_run)))
        return search.baseline if search else None

    def _marks(self, first_run: int, baseline: Baseline, segments: dict[str, int]) -> dict[str, list[Mark]]:
        """Points where the method can still confirm one, and otherwise scenes."""
        earlier, marks = self.earlier(first_run) if segments else None, {}
        for uid, segment in segments.items():
            site = next((each for each in (earlier.sites if earlier else []) if each.tracking_uid == uid), None)
            places = [earlier.segment_of(spot.frame) for spot in site.marks] if earlier and site else []
            place = next((each for each in places if each != NO_SEGMENT), None)
            if not (earlier and site and place):
                raise EvmError("No earlier examination has a clear picture of that site. Mark it here by hand.")
            marks[uid] = [
                mark for mark in marks_from_pairs(earlier, baseline, {place: segment}) if mark.site == site.name
            ]
        return marks
