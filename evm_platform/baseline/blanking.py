"""Takes burnt-in text out of key frames before they are kept or shown."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from evm_platform.base.progress import Progress, silent
from evm_platform.baseline.key_frames import KeyFrame
from evm_platform.examination.field.blanking import blank_stored
from evm_platform.examination.field.text import busiest_parts, find_text
from evm_platform.examination.frames import Moment
from evm_platform.examination.picture import Placement

GROUP, NEIGHBOURS = 8, 2
SEARCHES_KEPT = 64
"""Each report of a run shows the same views."""
TASK = "Searching for text"


def blanked(frame: KeyFrame) -> KeyFrame:
    """Call this on any key frame that is shown. It costs nothing for one that has been through it."""
    jpeg, mask_png = _searched(frame.jpeg, frame.mask_png)
    descriptions = frame.descriptions if mask_png == frame.mask_png else {}
    return replace(frame, jpeg=jpeg, mask_png=mask_png, descriptions=descriptions)


@lru_cache(SEARCHES_KEPT)
def _searched(jpeg: bytes, mask_png: bytes) -> tuple[bytes, bytes]:
    return blank_stored(jpeg, mask_png, KeyFrame(Moment(), Placement(), jpeg, mask_png).picture)


def blanked_each(frames: Mapping[int, KeyFrame], progress: Progress = silent) -> dict[int, KeyFrame]:
    done: dict[int, KeyFrame] = {}
    for number, frame in frames.items():
        progress(TASK, len(done), len(frames))
        done[number] = blanked(frame)
    return done


def blanked_in_groups(frames: Mapping[int, KeyFrame], progress: Progress = silent) -> dict[int, KeyFrame]:
    """For the many key frames of a video, which seldom has text: one search covers a group of successive ones.

    Searched alone are the stills, the first and last frame, each group that shows text, and then the frames beside
    any that had some.
    """
    moving = [number for number in sorted(frames) if not frames[number].moment.still]
    groups = [moving[start : start + GROUP] for start in range(0, len(moving), GROUP)]
    suspects = (frames.keys() - moving) | {*moving[:1], *moving[-1:]}
    for done, group in enumerate(groups):
        progress(TASK, done, len(groups))
        if not suspects.issuperset(group) and _any_has_text([frames[number] for number in group]):
            suspects.update(group)
    searched: dict[int, KeyFrame] = {}
    while suspects:
        found = blanked_each({number: frames[number] for number in sorted(suspects)}, progress)
        searched |= found
        had_text = [number for number in found if found[number].mask_png != frames[number].mask_png]
        suspects = {near for number in had_text for near in _beside(number, moving)} - searched.keys()
    return dict(frames) | searched


def _beside(number: int, numbers: list[int]) -> list[int]:
    position = bisect_left(numbers, number)
    return numbers[max(0, position - NEIGHBOURS) : position + NEIGHBOURS + 1]


def _any_has_text(frames: Sequence[KeyFrame]) -> bool:
    return bool(find_text(busiest_parts([frame.picture().rgb for frame in frames])).any())
