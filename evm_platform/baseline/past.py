"""One of the examinations that a baseline holds."""

from dataclasses import replace

from evm_platform.base.records import Record
from evm_platform.examination.clips import ExaminationInfo
from evm_platform.examination.frames import Moment
from evm_platform.examination.identity import Identity


class PastExamination(Record):
    """A baseline numbers its frames, clips and seconds through all of its examinations."""

    examination: ExaminationInfo
    identity: Identity
    frames_before: int = 0
    clips_before: int = 0
    seconds_before: float = 0

    def own(self, moment: Moment) -> Moment:
        """A moment of the baseline, as this examination itself counts it."""
        return replace(
            moment,
            number=moment.number - self.frames_before,
            clip=moment.clip - self.clips_before,
            time=moment.time - self.seconds_before,
            examination=0,
        )
