"""All that is entered for one patient, read at one moment. Whatever is worked out from it needs no further query."""

from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from evm_adapters.hospital.workspace.record.clips import Clips, StoredClip
from evm_adapters.hospital.workspace.record.examinations import Examinations
from evm_adapters.hospital.workspace.record.extents import Extents
from evm_adapters.hospital.workspace.record.findings import Finding, Findings
from evm_adapters.hospital.workspace.record.sites import Attestation, Sites, StoredSite
from evm_adapters.hospital.workspace.record.stored import StoredExamination
from evm_adapters.hospital.workspace.record.verdicts import Verdict, Verdicts
from evm_adapters.hospital.workspace.store.database import Database, digest
from evm_platform.details.model import DatedDetails, DatedExtent, Extent, Occasion

Entry = TypeVar("Entry", Attestation, Verdict, Finding, StoredClip)


@dataclass(frozen=True)
class PatientRecord:
    """Entries are by examination."""

    patient: int
    examinations: list[StoredExamination]
    """Oldest first."""
    sites: list[StoredSite]
    """Those that people see, by number."""
    every_site: list[StoredSite]
    attestations: dict[int, list[Attestation]]
    verdicts: dict[int, list[Verdict]]
    findings: dict[int, list[Finding]]
    clips: dict[int, list[StoredClip]]
    extents: dict[int, Extent]

    def examination(self, number: int) -> StoredExamination:
        return next(each for each in self.examinations if each.id == number)

    def before(self, stored: StoredExamination) -> list[StoredExamination]:
        return [each for each in self.examinations if each.order < stored.order]

    @cached_property
    def kept(self) -> dict[str, StoredSite]:
        """For each site's UID, the site that it counts for: itself, or the one to which it has been joined."""
        by_id = {site.id: site for site in self.every_site}
        return {site.uid: by_id[site.kept] for site in self.every_site}

    def sites_in(self, examination: int) -> set[str]:
        """The UIDs of those for which it has an attestation, a finding or a clip."""
        return self._sites_in[examination]

    def known_before(self, stored: StoredExamination) -> set[str]:
        """Examinations whose pictures a PACS has withdrawn do not count: they may be another patient's."""
        return set().union(*(self.sites_in(each.id) for each in self.before(stored) if not each.withdrawn))

    def histories(self, current: StoredExamination | None = None) -> dict[str, list[DatedDetails]]:
        """Each site's findings by its UID, oldest first. With a `current` examination, none from those after it."""
        histories: dict[str, list[DatedDetails]] = defaultdict(list)
        for stored in self.before(current) if current else self.examinations:
            for uid, details in self._dated[stored.id]:
                histories[uid].append(details)
        for uid, details in self._dated[current.id] if current else []:
            histories[uid].append(details.model_copy(update={"current": True}))
        return histories

    def dated_extents(self, current: StoredExamination | None = None) -> list[DatedExtent]:
        until = [*self.before(current), current] if current else self.examinations
        return [
            _occasion(each, is_current=each == current).of_extent(self.extents[each.id])
            for each in until
            if each.id in self.extents
        ]

    def findings_digest(self, stored: StoredExamination, uids: Container[str]) -> str:
        """Of what an examination found of these sites."""
        return digest(stored.date, [each for each in self._findings_as_text[stored.id] if each[0] in uids])

    @cached_property
    def _findings_as_text(self) -> dict[int, list[tuple[str, str]]]:
        """Each later examination's report holds them too, so they are written out once."""
        return {
            stored.id: [(each.uid, repr(each.details.known)) for each in self.findings[stored.id] if each.uid]
            for stored in self.examinations
        }

    @cached_property
    def _sites_in(self) -> dict[int, set[str]]:
        return {
            number: {each.uid for each in self.attestations[number]}
            | {each.uid for each in self.findings[number] if each.uid}
            | {each.uid for each in self.clips[number]}
            for number in (stored.id for stored in self.examinations)
        }

    @cached_property
    def _dated(self) -> dict[int, list[tuple[str, DatedDetails]]]:
        """Copied, since validating what has been validated is most of a long record's cost."""
        dated = {}
        for stored in self.examinations:
            blank = DatedDetails(**dict(_occasion(stored, is_current=False)))
            own = self.findings[stored.id]
            dated[stored.id] = [(each.uid, blank.model_copy(update=each.details.known)) for each in own if each.uid]
        return dated


@dataclass(frozen=True)
class Records:
    database: Database
    examinations: Examinations
    sites: Sites
    verdicts: Verdicts
    findings: Findings
    clips: Clips
    extents: Extents

    def get(self, patient: int) -> PatientRecord:
        with self.database.snapshot():
            return PatientRecord(
                patient=patient,
                examinations=self.examinations.of_patient(patient),
                sites=self.sites.of_patient(patient),
                every_site=self.sites.all(patient),
                attestations=_by_examination(self.sites.attestations_of_patient(patient)),
                verdicts=_by_examination(self.verdicts.of_patient(patient)),
                findings=_by_examination(self.findings.of_patient(patient)),
                clips=_by_examination(self.clips.of_patient(patient)),
                extents=self.extents.of_patient(patient),
            )

    def with_examination(self, examination: int) -> tuple[PatientRecord, StoredExamination]:
        with self.database.snapshot():
            record = self.get(self.examinations.patient_of(examination))
        return record, record.examination(examination)


def _by_examination(entries: Iterable[Entry]) -> dict[int, list[Entry]]:
    grouped = defaultdict(list)
    for entry in entries:
        grouped[entry.examination].append(entry)
    return grouped


def _occasion(stored: StoredExamination, *, is_current: bool) -> Occasion:
    return Occasion(date=stored.date, examination=stored.sha256 or stored.location, current=is_current)
