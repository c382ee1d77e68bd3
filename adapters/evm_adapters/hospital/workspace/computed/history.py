"""What is looked for in an examination: every open site of its patient, with views from all earlier examinations."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from evm_adapters.hospital.workspace.computed.baselines import Baselines, place_of
from evm_adapters.hospital.workspace.record.examinations import Examinations
from evm_adapters.hospital.workspace.record.patient_record import PatientRecord, Records
from evm_adapters.hospital.workspace.record.sites import Place
from evm_adapters.hospital.workspace.record.stored import StoredExamination
from evm_adapters.hospital.workspace.store.database import digest
from evm_platform.base.progress import Progress, silent
from evm_platform.base.records import Record
from evm_platform.baseline.model import Baseline
from evm_platform.baseline.sites import MAX_SITES
from evm_platform.examination.identity import Identity
from evm_platform.pipeline.mark.carrying import marks_of
from evm_platform.pipeline.mark.history import join_baselines


class Inputs(Record):
    """What a run rests on."""

    numberings: dict[int, int]
    """Of the examination itself, and of each that gave views."""
    listed: list[str]
    """The tracking UIDs of all its sites."""
    looked_for: list[str]
    """Of those that had views."""
    digest: str
    """Equal for two runs that looked for the same sites, from the same marks."""


@dataclass(frozen=True)
class Source:
    """An earlier examination, and those of its marks that give views."""

    examination: StoredExamination
    marks: list[Place]

    def only(self, uids: Collection[str]) -> "Source":
        return Source(self.examination, [mark for mark in self.marks if mark[0] in uids])


@dataclass(frozen=True)
class Sought:
    record: PatientRecord
    examination: StoredExamination
    names: dict[str, str]
    """Of the open sites that an earlier examination knows, by tracking UID. Some may have no usable view."""
    sources: list[Source]
    """Oldest first."""

    @cached_property
    def inputs(self) -> Inputs:
        used = [self.examination, *(source.examination for source in self.sources)]
        return Inputs(
            numberings={each.id: each.numbering for each in used},
            listed=list(self.names),
            looked_for=sorted({uid for source in self.sources for uid, *_ in source.marks}),
            digest=digest([(each.examination.id, sorted(map(repr, each.marks))) for each in self.sources]),
        )

    @property
    def unsettled(self) -> list[StoredExamination]:
        """The earlier examinations whose sites' views are still being learnt."""
        earlier = (each for each in self.record.before(self.examination) if self.record.attestations[each.id])
        return [each for each in earlier if any(job.brings_views for job in each.jobs)]


@dataclass(frozen=True)
class SoughtBaseline:
    baseline: Baseline
    inputs: Inputs


def each_sought(record: PatientRecord, applied: Mapping[int, list[Place]]) -> Iterator[Sought]:
    """For each examination, oldest first. `applied` has the marks that their baselines hold."""
    known: set[str] = set()
    earlier: list[Source] = []
    for stored in record.examinations:
        names = {site.uid: site.name for site in record.sites if site.uid in known and site.is_open_in(stored.id)}
        fitting = [each.only(names) for each in earlier if each.examination.shares_region_with(stored)]
        yield Sought(record, stored, names, _within_limit(fitting))
        if not stored.withdrawn:
            known |= record.sites_in(stored.id)
        if stored.id in applied and not (stored.held or stored.damaged):
            entered = {each.place for each in record.attestations[stored.id]}
            earlier.append(Source(stored, _still_true(applied[stored.id], entered)))


@dataclass(frozen=True)
class History:
    examinations: Examinations
    records: Records
    baselines: Baselines

    def before(self, examination: int) -> Sought:
        record, stored = self.records.with_examination(examination)
        every = each_sought(record, self.baselines.applied(stored.patient))
        return next(each for each in every if each.examination.id == examination)

    def baseline(self, sought: Sought, progress: Progress = silent) -> SoughtBaseline | None:
        """One baseline of all the sources. None if no site has a view."""
        parts, sources = [], []
        for source in sought.sources:
            own = self.baselines.load(source.examination.id)
            # The file may have been replaced since the marks were listed, and the inputs must say what was used.
            if marks := _still_true(list(map(place_of, marks_of(own))), set(source.marks)):
                sources.append(Source(source.examination, marks))
                parts.append(self._part(sought, sources[-1], own))
        if not parts:
            return None
        is_whole = len(parts) == 1 and parts[0].sites == own.sites
        whole = parts[0] if is_whole else join_baselines(parts, progress)
        # The stored baselines hold no details, since those may change.
        histories = sought.record.histories(sought.examination)
        sites = [site.model_copy(update={"details": histories[site.tracking_uid]}) for site in whole.sites]
        described = replace(whole, sites=sites, extents=sought.record.dated_extents(sought.examination))
        return SoughtBaseline(described, replace(sought, sources=sources).inputs)

    def _part(self, sought: Sought, source: Source, own: Baseline) -> Baseline:
        """The record vouches for the patient, whom the hospital may know under several identifiers."""
        stored, uids = source.examination, {uid for uid, *_ in source.marks}
        study = stored.study.model_copy(update={"date": stored.date})
        return replace(
            own,
            identity=Identity(patient=sought.examination.identity.patient, study=study),
            examination=self.examinations.as_people_know_it(stored, own.examination),
            sites=[
                site.model_copy(update={"name": sought.names[site.tracking_uid]})
                for site in own.sites
                if site.tracking_uid in uids
            ],
        )


def _still_true(applied: list[Place], entered: set[Place]) -> list[Place]:
    """A site's views may have grown from a mark that has since been moved or deleted. Then none of them counts."""
    stale = {mark[0] for mark in applied if mark not in entered}
    return [mark for mark in applied if mark[0] not in stale]


def _within_limit(sources: list[Source]) -> list[Source]:
    """Of too many sites, those with the latest pictures."""
    latest_first = dict.fromkeys(mark[0] for source in reversed(sources) for mark in source.marks)
    if len(latest_first) > MAX_SITES:
        kept = set(list(latest_first)[:MAX_SITES])
        sources = [source.only(kept) for source in sources]
    return [source for source in sources if source.marks]
