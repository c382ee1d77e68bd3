"""Reads the few seconds around a mark."""

from collections.abc import Callable, Collection, Iterator
from itertools import islice

import numpy as np

from evm_platform.base.errors import EvmError
from evm_platform.baseline.blanking import blanked_in_groups
from evm_platform.baseline.key_frames import KeyFrame, KeyFramePicker
from evm_platform.baseline.model import Baseline
from evm_platform.examination.clips import Examination, ExaminationInfo
from evm_platform.examination.field import FieldCutter
from evm_platform.examination.frames import Frame, Moment
from evm_platform.examination.picture import Picture
from evm_platform.stages.method import KeyFrames

LEAD_IN_FRAMES = 50
"""Read before any frame that is kept, so that its field is found as surely as when indexing."""
SECONDS_AROUND = 4


def missing_key_frames(
    baseline: Baseline, present: Collection[int], marked: int, source: Callable[[], Examination]
) -> dict[int, KeyFrame]:
    """The marked frame, and frames around it if a long examination's key frames are too sparse to grow views from."""
    method, times = baseline.method, baseline.frames.time
    clip, within = baseline.examination.find(marked)
    numbers = np.arange(baseline.examination.clips[clip].frames) + marked - within + 1
    around = numbers[np.abs(times[numbers - 1] - times[marked - 1]) <= SECONDS_AROUND]
    expected = min(len(around), np.ptp(times[around - 1]) / max(method.key_frames.spacing, 1e-3))
    sparse = sum(number in present for number in around.tolist()) < 0.6 * expected
    if not sparse and marked in present:
        return {}
    first, last = (int(around[0]), int(around[-1])) if sparse else (marked, marked)
    picker, found = KeyFramePicker(KeyFrames(spacing=method.key_frames.spacing), []), {}
    for picture in pictures_between(source(), baseline.examination, times, first, last):
        picker.add(picture, picture.clarity(method.quality.judge))
        if picture.moment.number == marked:
            found[marked] = KeyFrame.of(picture)
    if not found:
        raise EvmError(f"The source has no frame {marked}, so it is not what this baseline was made from.")
    return blanked_in_groups(
        {number: frame for number, frame in (picker.finish() | found).items() if number not in present}
    )


def pictures_between(
    source: Examination, info: ExaminationInfo, times: np.ndarray, first: int, last: int
) -> Iterator[Picture]:
    clip, within = info.find(first)
    start, before_clip, cutter = max(1, within - LEAD_IN_FRAMES), first - within, FieldCutter()
    for clip_frame, (_, pixels) in enumerate(
        islice(source.clips[clip].read(start), last - before_clip - start + 1), start
    ):
        number = before_clip + clip_frame
        moment = Moment(number, float(times[number - 1]), clip, clip_frame, follows=clip_frame > start)
        picture = cutter.cut(Frame(moment, pixels))
        if number >= first:
            yield picture
