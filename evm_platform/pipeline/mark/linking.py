"""Two-run surveillance: ties the sites of an earlier examination to a first pass over the changed tissue."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from evm_platform.base.arrays import stack
from evm_platform.base.errors import EvmError
from evm_platform.baseline.key_frames import KeyFrame
from evm_platform.baseline.model import NO_SEGMENT, Baseline
from evm_platform.baseline.views import informative_frames
from evm_platform.pipeline.mark.marks import Mark
from evm_platform.pipeline.recognition import Recogniser
from evm_platform.stages.space import Space

FRAMES_A_SEGMENT = 12
SCENE_MARKS = 5


@dataclass(frozen=True)
class Proposal:
    """A segment of the first run that may show what a segment of the earlier examination showed."""

    earlier: int
    first_run: int
    sites: tuple[str, ...]
    distance: float
    """Under the method's recognition kernel; smaller is likelier."""


def sites_by_segment(baseline: Baseline) -> dict[int, tuple[str, ...]]:
    found: dict[int, dict[str, None]] = {}
    for site in baseline.sites:
        for spot in site.marks:
            found.setdefault(baseline.segment_of(spot.frame), {})[site.name] = None
    return {segment: tuple(names) for segment, names in sorted(found.items()) if segment != NO_SEGMENT}


def propose(earlier: Baseline, first_run: Baseline, most: int = 3) -> list[Proposal]:
    """For each earlier segment that holds a mark, the likeliest segments of the first run, best first."""
    kernel = earlier.method.recognition_kernel
    frames = [first_run.key_frames[number] for number in informative_frames(first_run)]
    if not frames:
        raise EvmError("The first run has no informative frame. Record it again.")
    segments = first_run.frames.segment[[frame.moment.number - 1 for frame in frames]]
    space = Space(kernel, stack([frame.describe([kernel])[0] for frame in frames]))
    proposals = []
    for segment, names in sites_by_segment(earlier).items():
        marked = [
            spot.frame for site in earlier.sites for spot in site.marks if earlier.segment_of(spot.frame) == segment
        ]
        queries = [turn[kernel.key] for number in marked for turn in earlier.key_frames[number].descriptions.values()]
        distances = space.distances(stack(queries)).min(axis=0)
        ranked = sorted((float(distances[segments == each].min()), int(each)) for each in np.unique(segments))
        proposals += [Proposal(segment, partner, names, distance) for distance, partner in ranked[:most]]
    return proposals


def marks_from_pairs(earlier: Baseline, first_run: Baseline, pairs: Mapping[int, int]) -> list[Mark]:
    """Marks in the first run for the sites of each paired segment: points where the locator is sure, else scenes."""
    holders, recogniser, marks = sites_by_segment(earlier), Recogniser(earlier), []
    for segment, partner in pairs.items():
        if segment not in holders:
            raise EvmError(f"Earlier segment {segment} holds no mark; these do: {', '.join(map(str, holders))}.")
        if not (frames := first_run.segment_key_frames(partner, FRAMES_A_SEGMENT)):
            raise EvmError(f"The first run has no key frame in a segment {partner}. `evm show` lists its segments.")
        points = [mark for frame in frames for mark in _confirmed(recogniser, frame)]
        scenes = [frame.moment.number for frame in first_run.segment_key_frames(partner, SCENE_MARKS)]
        for name in holders[segment]:
            marks += [mark for mark in points if mark.site == name] or [Mark(site=name, frame=n) for n in scenes]
    return marks


def _confirmed(recogniser: Recogniser, frame: KeyFrame) -> list[Mark]:
    marks = []
    for sighting in recogniser.sightings(frame.picture()):
        if sighting.point and not sighting.hunch and sighting.confidence >= recogniser.method.views.confidence:
            x, y = frame.placement.to_frame(sighting.point)
            marks.append(Mark(site=sighting.site, frame=frame.moment.number, x=x, y=y))
    return marks
