"""Two-run surveillance: turns the segment of a first run that someone chose for an earlier site into a link."""

from collections.abc import Mapping
from dataclasses import dataclass

from evm_adapters.audit import Audit
from evm_adapters.hospital.workspace.computed.baselines import Baselines
from evm_adapters.hospital.workspace.computed.history import History
from evm_adapters.hospital.workspace.record.examinations import Examinations
from evm_adapters.hospital.workspace.record.links import Links
from evm_adapters.hospital.workspace.record.sites import Sites
from evm_adapters.hospital.workspace.store.database import Database
from evm_platform.base.errors import EvmError
from evm_platform.baseline.model import NO_SEGMENT, Baseline
from evm_platform.pipeline.mark.linking import marks_from_pairs
from evm_platform.pipeline.mark.marks import Mark


@dataclass(frozen=True)
class Linking:
    database: Database
    audit: Audit
    examinations: Examinations
    sites: Sites
    links: Links
    baselines: Baselines
    history: History

    def set(self, first_run: int, chosen: Mapping[str, int | None], by: str) -> None:
        """Tie each site that is named to a segment, or untie it with None. Other sites' links stay."""
        stored, baseline = self.examinations.get(first_run), self.baselines.load(first_run)
        known = self.links.segments(first_run, baseline)
        changes = {uid: segment for uid, segment in chosen.items() if segment != known.get(uid)}
        marks = self._marks(first_run, baseline, {uid: segment for uid, segment in changes.items() if segment})
        with self.database.transaction():
            now = self.examinations.get(first_run)
            if (now.patient, now.numbering) != (stored.patient, stored.numbering):
                raise EvmError("The examination has been corrected meanwhile. Reload the page.")
            for uid in changes:
                self.links.replace(first_run, self.sites.get(stored.patient, uid), marks.get(uid, []), by)
            self.audit.record(by, "linked", first_run, segments=changes)

    def earlier(self, first_run: int) -> Baseline | None:
        """The sites that can be linked, with their earlier views. Refused while those are being learnt."""
        sought = self.history.before(first_run)
        for other in sought.unsettled:
            raise EvmError(f"The sites of examination {other.id} are being brought up to date. Try again shortly.")
        search = self.history.baseline(sought)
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
