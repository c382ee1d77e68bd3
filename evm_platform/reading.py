"""Reads an examination's pictures, decoding on a second core while the caller works."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice

from evm_platform.base.progress import Progress, silent
from evm_platform.base.threads import background_thread, without_helper_threads
from evm_platform.examination.clips import Examination
from evm_platform.examination.field import FieldCutter
from evm_platform.examination.picture import Picture

BATCH = 4
BATCHES_AHEAD = 4


def read_pictures(
    examination: Examination,
    task: str = "Reading",
    progress: Progress = silent,
    prepare: Callable[[Picture], Picture] = lambda picture: picture,
) -> Iterator[Picture]:
    """`prepare` is given each picture on the decoding core, to compute what the caller will need of all of them."""
    cutter = FieldCutter()
    pictures = (prepare(cutter.cut(frame)) for frame in examination.frames())
    total = examination.expected_frames
    # A live feed drops frames when we are late; reading ahead would queue them instead.
    for picture in pictures if examination.live else _read_ahead(pictures):
        progress(task, picture.moment.number, total)
        yield picture


def _read_ahead(pictures: Iterator[Picture]) -> Iterator[Picture]:
    def next_batch() -> list[Picture]:
        return list(islice(pictures, BATCH))

    with without_helper_threads(), background_thread() as reader:
        pending = deque(reader.submit(next_batch) for _ in range(BATCHES_AHEAD))
        while batch := pending.popleft().result():
            pending.append(reader.submit(next_batch))
            yield from batch
