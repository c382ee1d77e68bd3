"""An examination whose pictures the retention limit has deleted. Its reports can still cite them."""

from collections.abc import Iterator

from evm_platform.base.errors import EvmError
from evm_platform.examination.clips import Clip, ClipInfo, Examination, ExaminationInfo
from evm_platform.examination.frames import Pixels

EXPIRED = "The retention limit has deleted this examination's pictures. Send the study again."


class _ExpiredClip(Clip):
    def __init__(self, info: ClipInfo) -> None:
        self.fps, self.still = info.fps, info.still

    def read(self, start: int = 1) -> Iterator[tuple[float, Pixels]]:
        raise EvmError(EXPIRED)


def expired_examination(info: ExaminationInfo) -> Examination:
    return Examination([_ExpiredClip(clip) for clip in info.clips], info.location)
