"""What a baseline holds, arranged for `evm show`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from evm_adapters.reporters.common.findings import marked_shot
from evm_adapters.reporters.common.manifold import plot_manifold
from evm_adapters.reporters.common.pages import render_page
from evm_adapters.reporters.common.shots import Shot
from evm_platform.base.arrays import spread
from evm_platform.baseline.model import NO_SEGMENT, Baseline

THUMBNAILS = 6
RANGES_SHOWN = 4


@dataclass(frozen=True)
class Segment:
    number: int
    frames: int
    ranges: str
    sites: list[str]
    """The names of those marked in it."""
    shots: list[Shot]


def segments_of(baseline: Baseline) -> list[Segment]:
    marked = {site.name: {baseline.segment_of(spot.frame) for spot in site.marks} for site in baseline.sites}
    placed = np.flatnonzero(baseline.frames.segment != NO_SEGMENT)
    labels = baseline.frames.segment[placed]
    return [
        Segment(
            number=number,
            frames=int((labels == number).sum()),
            ranges=_ranges(placed + 1, labels == number),
            sites=[name for name, holders in marked.items() if number in holders],
            shots=[Shot(frame) for frame in baseline.segment_key_frames(number, THUMBNAILS)],
        )
        for number in np.unique(labels).tolist()
    ]


def examinations_of(baseline: Baseline) -> dict[str, Baseline]:
    """The one or two examinations in a baseline, by title."""
    return {"Earlier examination": baseline.reported} | ({"First run": baseline} if baseline.original else {})


def baseline_page(baseline: Baseline) -> str:
    parts = [
        {
            "title": title,
            "baseline": part,
            "sites": [(site, marked_shot(part, site.name)) for site in part.sites],
            "segments": segments_of(part),
            "clusters": [(cluster, _some(part, cluster.examples)) for cluster in part.quality_clusters],
            "manifold": plot_manifold(part),
        }
        for title, part in examinations_of(baseline).items()
    ]
    return render_page(Path(__file__).with_name("baseline.html"), baseline=baseline, parts=parts)


def _some(baseline: Baseline, frames: list[int]) -> list[Shot]:
    return [Shot(baseline.key_frames[frames[position]]) for position in spread(len(frames), THUMBNAILS)]


def _ranges(numbers: np.ndarray, chosen: np.ndarray) -> str:
    """The first few unbroken stretches of the chosen among some frames."""
    starts, ends = np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2).T
    stretches = list(zip(numbers[starts], numbers[ends - 1], strict=True))
    words = [f"{first}" if first == last else f"{first}-{last}" for first, last in stretches[:RANGES_SHOWN]]
    return ", ".join(words) + (f" and {len(stretches) - len(words)} more" if len(stretches) > len(words) else "")
