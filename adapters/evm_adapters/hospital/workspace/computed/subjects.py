"""What a report of an examination would say now."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from evm_adapters.hospital.workspace.computed.history import Sought
from evm_adapters.hospital.workspace.computed.overlay import Overlay, overlay_of
from evm_adapters.hospital.workspace.computed.runs import StoredRun
from evm_adapters.hospital.workspace.record.clips import StoredClip
from evm_adapters.hospital.workspace.record.patient_record import PatientRecord
from evm_adapters.hospital.workspace.record.sites import Place
from evm_adapters.hospital.workspace.record.stored import StoredExamination
from evm_adapters.hospital.workspace.store.database import digest
from evm_platform.pipeline.retarget.results import SiteResult

_OF_A_RUN = {"view_frame": True}
_NOT_A_FINDING: dict[str, Any] = {
    "details": True,
    "visits": {"__all__": _OF_A_RUN},
    "not_seen": {"likeliest": {"__all__": _OF_A_RUN}},
}


class DatedClip(NamedTuple):
    clip: StoredClip
    date: str
    """Of its examination, as YYYYMMDD; empty if that is not known."""


@dataclass(frozen=True)
class Subject:
    record: PatientRecord
    examination: StoredExamination
    run: StoredRun | None
    """None if no site has been looked for."""
    overlay: Overlay
    pictured: set[int]
    """Those of the marked frames of which the baseline has a picture by now."""

    @property
    def run_id(self) -> int | None:
        return self.run.id if self.run else None

    @property
    def lacks_pictures(self) -> bool:
        return self.pictured != self.overlay.marked_frames

    @property
    def compared_with(self) -> dict[str, str]:
        """The dates of the examinations that gave views, by their location. They may have been corrected since."""
        used = self.run.inputs.numberings if self.run else {}
        return {each.location: each.date for each in self._earlier if each.id in used}

    @property
    def rests_on(self) -> list[int]:
        """The earlier examinations of which it shows a picture, a site or a measurement."""
        used, shown = self.run.inputs.numberings if self.run else {}, self.overlay.site_numbers.keys()
        record = self.record
        return [
            each.id
            for each in self._earlier
            if each.id in used or each.id in record.extents or record.sites_in(each.id) & shown
        ]

    @cached_property
    def clips(self) -> dict[str, DatedClip]:
        """By tracking UID: each site's clip from this examination, or else from the last one before it."""
        return {
            clip.uid: DatedClip(clip, stored.date)
            for stored in (*self._earlier, self.examination)
            for clip in self.record.clips[stored.id]
            if clip.uid in self.overlay.site_numbers
        }

    @cached_property
    def inputs(self) -> str:
        """Equal for two reports that say the same, even from two runs."""
        stored, overlay = self.examination, self.overlay
        looked_for = self.run.looked_for if self.run else set()
        return digest(
            stored.identity.model_dump_json(),
            stored.edition,
            len(self.run.found.examination.clips) if self.run else stored.indexed_clips,
            self.compared_with,
            sorted(self.pictured),
            [(uid, clip.path.name, clip.field_of_view, date) for uid, (clip, date) in self.clips.items()],
            [(_finding(site), site.tracking_uid in looked_for) for site in overlay.sites],
            [site.model_dump_json(include={"name", "tracking_uid", "marks"}) for site in overlay.new_sites],
            [self.record.findings_digest(each, overlay.site_numbers) for each in self._with_findings],
            [each.model_dump_json() for each in overlay.extents],
            overlay.site_numbers,
            overlay.next_surveillance,
        )

    @cached_property
    def _earlier(self) -> list[StoredExamination]:
        return self.record.before(self.examination)

    @property
    def _with_findings(self) -> list[StoredExamination]:
        shown = self.overlay.site_numbers
        until = (*self._earlier, self.examination)
        return [each for each in until if any(finding.uid in shown for finding in self.record.findings[each.id])]


def subject_of(sought: Sought, run: StoredRun | None, applied: Collection[Place]) -> Subject | None:
    """None while an examination can have no report. `applied` has the marks that its baseline holds."""
    record, stored = sought.record, sought.examination
    if stored.held or not (run or stored.frames):
        return None
    overlay = run.overlay if run else overlay_of(record, stored, sought.names, stored.frames or 0)
    return Subject(record, stored, run, overlay, overlay.marked_frames & {frame for _, frame, _, _ in applied})


def _finding(site: SiteResult) -> str:
    return site.model_dump_json(exclude=_NOT_A_FINDING)
