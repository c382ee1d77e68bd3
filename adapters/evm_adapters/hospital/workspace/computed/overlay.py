"""Lays the record over what a run found: today's names, joins, verdicts, marks and details."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import TypeVar

from evm_adapters.hospital.workspace.record.marks import in_use
from evm_adapters.hospital.workspace.record.patient_record import PatientRecord
from evm_adapters.hospital.workspace.record.stored import StoredExamination
from evm_adapters.hospital.workspace.record.verdicts import Verdict
from evm_platform.baseline.model import Baseline
from evm_platform.baseline.sites import Site, Spot
from evm_platform.details.model import DatedExtent
from evm_platform.pipeline.retarget.results import FrameResult, Result, SiteResult, Visit
from evm_platform.stages.guidance import Cue
from evm_platform.stages.sightings import Sighting

OfASite = TypeVar("OfASite", Sighting, Cue)


@dataclass(frozen=True)
class Overlay:
    """The fields of a result that the record decides."""

    sites: list[SiteResult]
    new_sites: list[Site]
    extents: list[DatedExtent]
    site_numbers: dict[str, int]
    next_surveillance: date | None

    def over(self, result: Result) -> Result:
        return result.model_copy(update=vars(self))

    @property
    def marked_frames(self) -> set[int]:
        """Those of this examination that its reports cite as marks."""
        by_site = [site.marks for site in self.sites] + [site.marks for site in self.new_sites]
        return {mark.frame for marks in by_site for mark in marks}


def overlay_of(
    record: PatientRecord,
    stored: StoredExamination,
    listed: Iterable[str],
    frames: int,
    found: Sequence[SiteResult] = (),
    run: int | None = None,
) -> Overlay:
    """`listed` has the UIDs of the sites that a run sought in so many `frames`, and `found` what it made of them."""
    proposals, verdicts = defaultdict(list), defaultdict(list)
    for result in found:
        if kept := record.kept.get(result.tracking_uid):
            proposals[kept.uid].append(result)
    for verdict in record.verdicts[stored.id]:
        verdicts[verdict.uid].append(verdict)
    here, histories = record.sites_in(stored.id), record.histories(stored)
    sought = {record.kept[uid].uid for uid in listed if uid in record.kept} | here & record.known_before(stored)
    marks, placed = _spots(record, stored, frames)
    sites, new_sites, numbers = [], [], {}
    for site in (each for each in record.sites if each.uid in sought or each.uid in here):
        uid, numbers[site.uid] = site.uid, site.number
        if uid not in sought:
            new_sites.append(Site(name=site.name, tracking_uid=uid, marks=placed[uid], details=histories[uid]))
            continue
        visits = _visits(proposals[uid], verdicts[uid], run)
        is_found = any(visit.accepted is not False for visit in visits)
        sites.append(
            SiteResult(
                name=site.name,
                tracking_uid=uid,
                visits=visits,
                not_seen=None if visits else next((each.not_seen for each in proposals[uid] if each.not_seen), None),
                details=histories[uid],
                marks=[] if is_found else marks[uid],
            )
        )
    dates = (each.details.next_surveillance for each in record.findings[stored.id] if each.site is None)
    return Overlay(sites, new_sites, record.dated_extents(stored), numbers, min(filter(None, dates), default=None))


def as_named_now(
    record: PatientRecord, shown: Collection[str], baseline: Baseline, frames: list[FrameResult]
) -> tuple[Baseline, list[FrameResult]]:
    """A run's baseline and frames know sites by the names that they had then. `shown` has the UIDs that are left."""
    sites: dict[str, Site] = {}
    names = {}
    for old in baseline.sites:
        if (kept := record.kept.get(old.tracking_uid)) and kept.uid in shown:
            names[old.name] = kept.name
            site = sites.get(kept.uid) or Site(name=kept.name, tracking_uid=kept.uid, marks=[])
            sites[kept.uid] = site.model_copy(update={"marks": site.marks + old.marks, "found": site.found + old.found})
    if any(names.get(old.name) != old.name for old in baseline.sites):
        frames = [_renamed_frame(frame, names) for frame in frames]
    return replace(baseline, sites=list(sites.values())), frames


def _spots(
    record: PatientRecord, stored: StoredExamination, frames: int
) -> tuple[dict[str, list[Spot]], dict[str, list[Spot]]]:
    """By UID: each site's marks; and its marks or else wherever a person has placed it otherwise."""
    marks: dict[str, list[Spot]] = defaultdict(list)
    others: dict[str, list[Spot]] = defaultdict(list)
    for each in sorted(in_use(record.attestations[stored.id]), key=lambda each: each.frame):
        if each.frame <= frames:
            (marks if each.kind == "mark" else others)[each.uid].append(Spot(frame=each.frame, x=each.x, y=each.y))
    return marks, others | marks


def _visits(proposals: list[SiteResult], verdicts: list[Verdict], run: int | None) -> list[Visit]:
    """A decided visit takes the place of those that overlap it. Of joined sites' at one time, the better stays."""
    decided = {
        each.visit.best_frame: _in_run(each, run)
        for each in sorted(verdicts, key=lambda each: bool(each.visit.accepted))
    }
    visits = list(decided.values())
    best_first = sorted(
        proposals, key=lambda site: max((visit.merit for visit in site.visits), default=()), reverse=True
    )
    for site in best_first:
        visits += [visit for visit in site.visits if not any(_overlap(visit, each) for each in visits)]
    return sorted(visits, key=lambda visit: visit.first_frame)


def _in_run(verdict: Verdict, run: int | None) -> Visit:
    """Another run's baseline numbers its frames differently."""
    return verdict.visit if verdict.run == run else verdict.visit.model_copy(update={"view_frame": None})


def _overlap(first: Visit, second: Visit) -> bool:
    return first.first_frame <= second.last_frame and second.first_frame <= first.last_frame


def _renamed_frame(frame: FrameResult, names: dict[str, str]) -> FrameResult:
    guidance = frame.guidance and replace(
        frame.guidance,
        cues=_renamed(frame.guidance.cues, names),
        passed=tuple(dict.fromkeys(names[each] for each in frame.guidance.passed if each in names)),
    )
    surest_last = sorted(frame.sightings, key=lambda each: each.confidence)
    return replace(frame, sightings=_renamed(surest_last, names), guidance=guidance)


def _renamed(items: Iterable[OfASite], names: dict[str, str]) -> tuple[OfASite, ...]:
    """One for each site: the last."""
    return tuple(
        {names[each.site]: replace(each, site=names[each.site]) for each in items if each.site in names}.values()
    )
