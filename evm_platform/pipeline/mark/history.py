"""Makes one baseline out of several examinations of one patient, so that a site is known from all of them."""

from collections.abc import Sequence
from dataclasses import fields, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from evm_platform.base.arrays import spread
from evm_platform.base.errors import EvmError
from evm_platform.base.progress import Progress, silent
from evm_platform.baseline.fitting import fit_references
from evm_platform.baseline.model import NO_SEGMENT, Baseline, FrameTable
from evm_platform.baseline.sites import MAX_SITES, Site, Spot
from evm_platform.examination.clips import ExaminationInfo
from evm_platform.examination.frames import Moment
from evm_platform.stages.method import Method

VIEWS_A_SITE = 32
"""Room for all views of two examinations, and a mark from each of several more. One that alone has more keeps them."""
EXAMINATIONS_A_SITE = 10
SECONDS_APART = 60.0
"""Between two examinations' times, so that no frame of one seems to lie near a frame of the other."""
PLOTS_APART = 1.2
"""Each examination's manifold is plotted one unit wide, beside the last."""


class _Before(NamedTuple):
    """How many of each the earlier examinations have."""

    frames: int = 0
    clips: int = 0
    seconds: float = 0
    clusters: int = 0
    segments: int = 0
    examinations: int = 0

    def shifted(self, moment: Moment) -> Moment:
        return replace(
            moment,
            number=moment.number + self.frames,
            clip=moment.clip + self.clips,
            time=moment.time + self.seconds,
            examination=moment.examination + self.examinations,
        )

    def including(self, part: Baseline) -> "_Before":
        return _Before(
            self.frames + part.examination.frames,
            self.clips + len(part.examination.clips),
            self.seconds + float(part.frames.time[-1]) + SECONDS_APART,
            self.clusters + len(part.quality_clusters),
            self.segments + int(part.frames.segment.max()),
            self.examinations + len(part.examinations),
        )


def join_baselines(
    baselines: Sequence[Baseline], progress: Progress = silent, patient_id: str | None = None
) -> Baseline:
    """`baselines` go from the oldest to the newest, whose method and names hold. Sites are joined by tracking UID.

    However many examinations there are, each site's views and the other key frames are bounded.
    `patient_id` names the patient of those that have none.
    """
    for earlier, later in combinations(baselines, 2):
        earlier.admit(later.identity, patient_id)
    parts = [part for baseline in baselines for part in (baseline.original, baseline) if part]
    if len(parts) == 1:
        return fit_references(replace(parts[0], sha256=""), progress)
    moved, before = [], _Before()
    for part in parts:
        moved.append(_numbered_after(part, before))
        before = before.including(part)
    whole = _thinned(_concatenated(moved), most_key_frames=max(len(part.key_frames) for part in parts))
    return fit_references(whole, progress)


def _numbered_after(part: Baseline, before: _Before) -> Baseline:
    """Only its numbers change. It is no baseline of its own any more."""
    table, quality = part.frames, part.method.quality

    def spots(views: list[Spot]) -> list[Spot]:
        return [spot.model_copy(update={"frame": spot.frame + before.frames}) for spot in views]

    key_frames = {}
    for frame in part.key_frames.values():
        at = before.shifted(frame.moment)
        key_frames[at.number] = replace(frame, moment=at)
    overruled = {
        verdict: tuple(number + before.clusters for number in getattr(quality, verdict))
        for verdict in ("accept", "reject")
    }
    return replace(
        part,
        method=part.method.model_copy(update={"quality": quality.model_copy(update=overruled)}),
        frames=replace(
            table,
            time=table.time + before.seconds,
            quality_cluster=table.quality_cluster + before.clusters,
            segment=np.where(table.segment == NO_SEGMENT, table.segment, table.segment + before.segments),
            position=_plotted_from(PLOTS_APART * before.examinations, table.position, len(part.examinations)),
        ),
        quality_clusters=[
            cluster.model_copy(
                update={
                    "number": cluster.number + before.clusters,
                    "examples": [number + before.frames for number in cluster.examples],
                }
            )
            for cluster in part.quality_clusters
        ],
        key_frames=key_frames,
        sites=[site.model_copy(update={"marks": spots(site.marks), "found": spots(site.found)}) for site in part.sites],
        history=[
            past.model_copy(
                update={
                    "frames_before": past.frames_before + before.frames,
                    "clips_before": past.clips_before + before.clips,
                    "seconds_before": past.seconds_before + before.seconds,
                }
            )
            for past in part.examinations
        ],
    )


def _plotted_from(left: float, positions: np.ndarray, width: int) -> np.ndarray:
    placed = positions[np.isfinite(positions[:, 0])]
    if not len(placed):
        return positions
    shares = (positions - placed.min(axis=0)) / np.maximum(np.ptp(placed, axis=0), 1e-12)
    return (shares * (width, 1) + (left, 0)).astype(positions.dtype)


def _concatenated(parts: list[Baseline]) -> Baseline:
    columns = {column.name: [getattr(part.frames, column.name) for part in parts] for column in fields(FrameTable)}
    clips = [clip for part in parts for clip in part.examination.clips]
    return Baseline(
        method=_method(parts),
        examination=ExaminationInfo(location="", clips=clips),
        identity=parts[-1].identity,
        frames=FrameTable(**{name: np.concatenate(arrays) for name, arrays in columns.items()}),
        quality_clusters=[cluster for part in parts for cluster in part.quality_clusters],
        key_frames={number: frame for part in parts for number, frame in part.key_frames.items()},
        sites=_joined_sites([site for part in parts for site in part.sites]),
        history=[past for part in parts for past in part.history],
        extents=[extent for part in parts for extent in part.extents],
    )


def _method(parts: list[Baseline]) -> Method:
    """The newest's, with every examination's overruled clusters."""
    newest = parts[-1].method
    overruled = {
        verdict: tuple(number for part in parts for number in getattr(part.method.quality, verdict))
        for verdict in ("accept", "reject")
    }
    return newest.model_copy(update={"quality": newest.quality.model_copy(update=overruled)})


def _joined_sites(sites: list[Site]) -> list[Site]:
    joined: dict[str, Site] = {}
    for site in sites:
        if (known := joined.get(site.tracking_uid)) is None:
            joined[site.tracking_uid] = site
        else:
            views = {"marks": known.marks + site.marks, "found": known.found + site.found}
            facts = {"name": site.name, "details": known.details + site.details}
            joined[site.tracking_uid] = (site if site.marks else known).model_copy(update=views | facts)
    names = [site.name for site in joined.values()]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise EvmError(f"Two different sites are named '{twice}'. Rename one, or give both one tracking_uid.")
    if len(joined) > MAX_SITES:
        raise EvmError(f"The examinations have {len(joined)} sites, and the limit is {MAX_SITES}. Close some.")
    return list(joined.values())


def _thinned(whole: Baseline, most_key_frames: int) -> Baseline:
    sites = [_with_fewer_views(site, whole) for site in whole.sites]
    kept = {spot.frame for site in sites for spot in site.views}
    with_sites = {spot.frame for site in whole.sites for spot in site.views}
    others = [number for number in whole.key_frames if number not in with_sites]
    room = max(most_key_frames - len(kept), most_key_frames // 2)
    kept |= {others[position] for position in spread(len(others), room)}
    clusters = [
        cluster.model_copy(update={"examples": [number for number in cluster.examples if number in kept]})
        for cluster in whole.quality_clusters
    ]
    key_frames = {number: whole.key_frames[number] for number in sorted(kept)}
    return replace(whole, sites=sites, key_frames=key_frames, quality_clusters=clusters)


def _with_fewer_views(site: Site, whole: Baseline) -> Site:
    """First one mark from each examination, and then whole examinations: the oldest, and from the newest backwards.

    An examination's views were chosen to differ from each other, so a few from each would miss whole aspects. The one
    that does not fit whole gives its marks, and views spread over its time.
    """
    by_examination: dict[int, list[Spot]] = {}
    for spot in site.views:
        by_examination.setdefault(whole.past_of(spot.frame).frames_before, []).append(spot)
    oldest_first = [by_examination[start] for start in sorted(by_examination)]
    in_turn = [*oldest_first[:1], *reversed(oldest_first[1:])]
    most = max([VIEWS_A_SITE, *map(len, in_turn)])
    kept = [views[0] for views in in_turn[:EXAMINATIONS_A_SITE]]
    for views in in_turn:
        for kind in (site.marks, site.found):
            left = [spot for spot in views if spot in kind and spot not in kept]
            kept += [left[position] for position in spread(len(left), most - len(kept))]
    return site.model_copy(
        update={
            "marks": [spot for spot in site.marks if spot in kept],
            "found": [spot for spot in site.found if spot in kept],
        }
    )
