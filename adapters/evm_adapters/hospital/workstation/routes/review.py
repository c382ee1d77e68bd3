"""Quality clusters, the manifold, and the pairs of a two-run surveillance."""

from typing import Any

import numpy as np
from fastapi import APIRouter

from evm_adapters.hospital.workspace.baselines import Link
from evm_adapters.hospital.workstation.station import By, Here, Number, Opened
from evm_adapters.hospital.workstation.summaries import brief
from evm_platform import api
from evm_platform.base.arrays import spread
from evm_platform.base.errors import EvmError
from evm_platform.base.records import Record
from evm_platform.baseline.model import Baseline, QualityCluster
from evm_platform.pipeline.mark.linking import propose, sites_by_segment

POINTS_PLOTTED = 5000
FRAMES_A_SEGMENT = 2
FRAMES_A_ROW = 4

router = APIRouter(prefix="/examinations/{examination}")


class Pairs(Record):
    earlier: Number
    pairs: dict[int, int]


@router.get("/quality")
def quality(stored: Opened, station: Here) -> list[QualityCluster]:
    verdicts, baseline = station.workspace.baselines.overrulings(stored.id), station.baseline(stored.id)
    return [
        cluster.model_copy(
            update={
                "informative": verdicts.get(cluster.number, cluster.proposed),
                "examples": _sheet(baseline, cluster),
            }
        )
        for cluster in baseline.quality_clusters
    ]


@router.put("/quality")
def overrule(stored: Opened, verdicts: dict[int, bool], station: Here, by: By) -> None:
    proposed = {cluster.number: cluster.proposed for cluster in station.baseline(stored.id).quality_clusters}
    if not verdicts.keys() <= proposed.keys():
        raise EvmError("The examination has no such cluster. Reload the page.")
    if not any((proposed | verdicts).values()):
        raise EvmError("No frame would be left. Accept at least one cluster.")
    station.workspace.baselines.overrule(stored.id, verdicts, by)


@router.get("/manifold")
def manifold(stored: Opened, station: Here) -> list[dict[str, float | int]]:
    table = station.baseline(stored.id).frames
    rows = np.flatnonzero(table.informative)
    return [
        {"frame": row + 1, "segment": int(table.segment[row]), "x": x, "y": y}
        for row in rows[spread(len(rows), POINTS_PLOTTED)].tolist()
        for x, y in [table.position[row].tolist()]
    ]


@router.get("/pairs")
def proposals(stored: Opened, station: Here, by: By) -> dict[str, Any]:
    link, examinations = station.workspace.baselines.link(stored.id), station.workspace.examinations
    if (other := examinations.get(link.earlier) if link else examinations.earlier(stored.id)) is None:
        return {"earlier": None}
    station.note_read(by, other.id)
    earlier, first_run = station.baseline(other.id), station.baseline(stored.id)
    earlier.admit(stored.identity)
    _check_comparable(earlier, first_run)
    proposed = propose(earlier, first_run)
    segments = [
        {
            "segment": segment,
            "sites": sites,
            "frames": _examples(earlier, segment),
            "proposals": [
                {"segment": each.first_run, "frames": _examples(first_run, each.first_run)}
                for each in proposed
                if each.earlier == segment
            ],
        }
        for segment, sites in sites_by_segment(earlier).items()
    ]
    return {"earlier": brief(other), "segments": segments, "confirmed": link and link.pairs}


@router.put("/pairs")
def confirm(stored: Opened, chosen: Pairs, station: Here, by: By) -> None:
    workspace = station.workspace
    if not chosen.pairs:
        raise EvmError("No pair is chosen. Choose at least one.")
    earlier = workspace.examinations.get(chosen.earlier)
    station.check_settled(earlier)
    station.check_settled(stored)
    baselines = workspace.baselines.load(earlier.id), workspace.baselines.load(stored.id)
    baselines[0].admit(stored.identity)
    linked = api.link(*baselines, pairs=chosen.pairs, host=workspace.host)
    workspace.baselines.save_link(stored.id, Link(earlier.id, chosen.pairs), linked, by)


def _check_comparable(earlier: Baseline, first_run: Baseline) -> None:
    if not earlier.method.comparable_with(first_run.method):
        raise EvmError(f"The earlier examination was indexed by another method, '{earlier.method.name}'. Use that.")


def _sheet(baseline: Baseline, cluster: QualityCluster) -> list[int]:
    """Key frames need no decoding, but a spoilt cluster may have few or none."""
    keys = cluster.examples
    if len(keys) >= FRAMES_A_ROW:
        return [keys[position] for position in spread(len(keys), len(keys) // FRAMES_A_ROW * FRAMES_A_ROW)]
    others = np.setdiff1d(np.flatnonzero(baseline.frames.quality_cluster == cluster.number) + 1, keys)
    return sorted(keys + others[spread(len(others), FRAMES_A_ROW - len(keys))].tolist())


def _examples(baseline: Baseline, segment: int) -> list[int]:
    """Marked frames first, since those are the places to recognise."""
    marked = [s.frame for site in baseline.sites for s in site.marks if baseline.segment_of(s.frame) == segment]
    others = [frame.moment.number for frame in baseline.segment_key_frames(segment, FRAMES_A_SEGMENT)]
    return list(dict.fromkeys(marked + others))[:FRAMES_A_SEGMENT]
