"""After examinations have moved or gone: entries follow them, and no run or report mixes patients."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from evm_adapters.dicom.rejection import PATIENT_SAFETY
from evm_adapters.hospital.workspace.computed.reports import StoredReport
from evm_adapters.hospital.workspace.parts import Parts
from evm_adapters.hospital.workspace.record.moving import Move
from evm_adapters.hospital.workspace.record.patient_record import PatientRecord
from evm_adapters.hospital.workspace.record.sites import StoredSite
from evm_adapters.hospital.workspace.record.stored import StoredExamination
from evm_platform.examination.identity import Code


class Reason(NamedTuple):
    """Why a report no longer holds."""

    code: Code
    """For a rejection note."""
    words: str
    """They stay with a signed report."""


RESTS_ON_OTHERS = Reason(PATIENT_SAFETY, "An examination that it was compared with has been corrected or removed.")
OTHER_PICTURES = Reason(PATIENT_SAFETY, "Some of its examination's pictures have been withdrawn or removed.")


class Consequences:
    """One correction's. `said` gathers them, in words for the person who is asked to confirm it."""

    def __init__(self, parts: Parts, by: str) -> None:
        self._parts, self.by = parts, by
        self.said: list[str] = []

    def follow(self, patients: Iterable[int], *, merging: bool = False) -> None:
        """Call this last, with each patient who has gained or lost something."""
        parts, patients = self._parts, sorted(set(patients))
        reported = set().union(*map(self._reported, patients))
        for patient in patients:
            if moves := parts.moving.adopt(patient, self.by, reported):
                self._tell_of(moves, merging=merging)
        for patient in patients:
            record = parts.records.get(patient)
            for stored in record.examinations:
                self._discard_unsound(record, stored)
            parts.patients.drop_if_empty(patient)

    def withdraw_all(self, examination: int, reason: Reason, *, kept: bool = True) -> None:
        """All that we have sent of an examination, and all that waits to go. Its reports are `kept` if it is."""
        self.withdraw(examination, self._parts.reports.all(examination), reason, pictures=True, kept=kept)

    def withdraw(
        self, examination: int, reports: list[StoredReport], reason: Reason, *, pictures: bool, kept: bool = True
    ) -> None:
        outbox = self._parts.outbox
        if signed := [each.uid for each in reports if each.signature]:
            if kept:
                self.said.append(
                    f"The signed report of examination {examination} no longer holds. It is kept, marked as withdrawn."
                )
            self._parts.audit.record(self.by, "revoked a signed report", examination, uids=signed)
        for pacs in outbox.cancel(examination, self.by):
            self.said.append(f"The report of examination {examination} that waits for {pacs} is not sent.")
        for pacs in outbox.withdraw(
            examination, [each.id for each in reports], reason.code, self.by, pictures=pictures
        ):
            self.said.append(f"The report of examination {examination} is withdrawn from {pacs} with a rejection note.")
        for report in reports:
            self._parts.reports.withdraw(report, reason.words)

    def _reported(self, patient: int) -> set[int]:
        """The examinations of which a report shows something, if that report stands and outlasts this correction."""
        own = {each.id for each in self._parts.examinations.of_patient(patient)}
        reports = (report for number in own for report in self._parts.reports.all(number))
        lasting = [each for each in reports if (each.stands or each.waits) and set(each.rests_on) <= own]
        return {number for each in lasting for number in (each.examination, *each.rests_on)}

    def _tell_of(self, moves: list[Move], *, merging: bool) -> None:
        sites = self._parts.sites
        staying = {site.id for patient in {move.source.patient for move in moves} for site in sites.of_patient(patient)}
        shown = {site.id for site in sites.of_patient(moves[0].target.patient)}
        for move in moves:
            old, new = move.source, move.target
            if new.joined_to and not (move.is_new or old.joined_to):
                self.said.append(f"The site '{old.name}' is joined to '{sites.by_id(new.joined_to).name}' there.")
            if new.id in shown:
                self.said += (
                    _of_new_site(old, new, old.id in staying, merging) if move.is_new else _of_reunion(old, new)
                )

    def _discard_unsound(self, record: PatientRecord, stored: StoredExamination) -> None:
        parts, own = self._parts, {each.id for each in record.examinations}
        if runs := parts.runs.unsound(record, stored):
            self.said.append(f"The run of examination {stored.id} no longer holds, and is discarded.")
            parts.audit.record(self.by, "discarded runs", stored.id, runs=len(runs))
        reports = [each for each in parts.reports.all(stored.id) if each.run in runs or set(each.rests_on) - own]
        if runs or reports:
            self.withdraw(stored.id, reports, RESTS_ON_OTHERS, pictures=False)
        for run in runs:
            parts.runs.delete(run)


def _of_reunion(old: StoredSite, new: StoredSite) -> Iterator[str]:
    yield f"What was entered for '{old.name}' counts for the other patient's site '{new.name}'."
    if old.closed_because and not new.closed_because:
        yield f"That site is open, though '{old.name}' was closed: {old.closed_because}."


def _of_new_site(old: StoredSite, new: StoredSite, is_split: bool, merging: bool) -> Iterator[str]:
    if is_split:
        yield f"The site '{old.name}' becomes one site for each patient, each with its own examinations' entries."
    elif not merging:
        yield f"The site '{old.name}' goes to the other patient, with all that was entered for it."
    if new.name != old.name:
        yield f"The site '{old.name}' is named '{new.name}' there, since its name is taken."
    if new.number != old.number:
        yield f"The site '{new.name}' gets the number {new.number} there, since {old.number} is taken."
