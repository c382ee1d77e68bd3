"""Quality clusters, the manifold, and the pairs of a two-run surveillance."""

import numpy as np
from fastapi import APIRouter

from evm_adapters.hospital.workspace.record.sites import Attestation
from evm_adapters.hospital.workstation.access import ENDOSCOPIST, READER, allow
from evm_adapters.hospital.workstation.station import Body, By, Here, Number, Opened
from evm_platform.base.arrays import spread
from evm_platform.base.errors import EvmError
from evm_platform.base.records import Record
from evm_platform.baseline.model import Baseline, QualityCluster
from evm_platform.pipeline.mark.linking import propose

POINTS_PLOTTED = 5000
FRAMES_A_SEGMENT = 2
FRAMES_A_ROW = 4

router = APIRouter(prefix="/examinations/{examination}")


class Quality(Record):
    clusters: list[QualityCluster]
    """With the reviewer's verdicts, which may not have been applied yet."""
    applied: list[bool]
    frames: int


class Plotted(Record):
    frame: int
    segment: int
    x: float
    y: float


class Linkable(Record):
    uid: str
    name: str
    then: Attestation | None
    ranking: list[int]
    linked: int | None
    marked: bool


class Pairs(Record):
    sites: list[Linkable]
    segments: dict[int, list[int]]
    """A few frames of each."""


class Overruling(Body):
    informative: bool
    frames: int
    """Of the examination as the reviewer saw it. More frames make other clusters."""


@router.get("/quality")
@allow(READER)
def quality(stored: Opened, station: Here) -> Quality:
    baseline = station.baseline(stored.id)
    verdicts = station.workspace.overrulings.get(stored.id, baseline)
    clusters = [
        cluster.model_copy(
            update={
                "informative": verdicts.get(cluster.number, cluster.proposed),
                "examples": _sheet(baseline, cluster),
            }
        )
        for cluster in baseline.quality_clusters
    ]
    applied = [cluster.informative for cluster in baseline.quality_clusters]
    return Quality(clusters=clusters, applied=applied, frames=baseline.examination.frames)


@router.put("/quality/{cluster}")
@allow(ENDOSCOPIST)
def overrule(stored: Opened, cluster: int, verdict: Overruling, station: Here, by: By) -> None:
    baseline = station.baseline(stored.id)
    if verdict.frames != baseline.examination.frames:
        raise EvmError("More pictures have arrived, and the clusters have changed. Reload the page.")
    station.workspace.overrulings.decide(stored.id, baseline, cluster, verdict.informative, by)


@router.post("/quality")
@allow(ENDOSCOPIST)
def apply(stored: Opened, station: Here, by: By) -> None:
    station.workspace.overrulings.apply(stored.id, by)


@router.get("/manifold")
@allow(READER)
def manifold(stored: Opened, station: Here) -> list[Plotted]:
    table = station.baseline(stored.id).frames
    rows = np.flatnonzero(table.informative)
    return [
        Plotted(frame=row + 1, segment=int(table.segment[row]), x=x, y=y)
        for row in rows[spread(len(rows), POINTS_PLOTTED)].tolist()
        for x, y in [table.position[row].tolist()]
    ]


@router.get("/pairs")
@allow(READER)
def proposals(stored: Opened, station: Here) -> Pairs:
    """For each earlier site: every segment of this examination, the likeliest first."""
    workspace, first_run = station.workspace, station.baseline(stored.id)
    if (earlier := workspace.linking.earlier(stored.id)) is None:
        return Pairs(sites=[], segments={})
    numbers = np.unique(first_run.frames.segment[first_run.frames.informative]).tolist()
    proposed = sorted(propose(earlier, first_run, most=len(numbers)), key=lambda each: each.distance)
    linked, marked = workspace.links.segments(stored.id, first_run), workspace.marks.get(stored.id)
    attestations = workspace.sites.attestations_of_patient(stored.patient)
    sources = {each.examination.id for each in workspace.history.before(stored.id).sources}
    sites = [
        Linkable(
            uid=site.tracking_uid,
            name=site.name,
            then=next((e for e in attestations if e.uid == site.tracking_uid and e.examination in sources), None),
            ranking=list(dict.fromkeys(each.first_run for each in proposed if site.name in each.sites)),
            linked=linked.get(site.tracking_uid),
            marked=any(mark.tracking_uid == site.tracking_uid for mark in marked),
        )
        for site in earlier.sites
        if site.marks
    ]
    return Pairs(sites=sites, segments={number: _examples(first_run, number) for number in numbers})


@router.put("/pairs")
@allow(ENDOSCOPIST)
def confirm(stored: Opened, segments: dict[str, Number | None], station: Here, by: By) -> None:
    station.workspace.linking.set(stored.id, segments, by)


def _sheet(baseline: Baseline, cluster: QualityCluster) -> list[int]:
    """Key frames need no decoding, but a spoilt cluster may have few or none."""
    keys = cluster.examples
    if len(keys) >= FRAMES_A_ROW:
        return [keys[position] for position in spread(len(keys), len(keys) // FRAMES_A_ROW * FRAMES_A_ROW)]
    others = np.setdiff1d(np.flatnonzero(baseline.frames.quality_cluster == cluster.number) + 1, keys)
    return sorted(keys + others[spread(len(others), FRAMES_A_ROW - len(keys))].tolist())


def _examples(baseline: Baseline, segment: int) -> list[int]:
    return [frame.moment.number for frame in baseline.segment_key_frames(segment, FRAMES_A_SEGMENT)]
