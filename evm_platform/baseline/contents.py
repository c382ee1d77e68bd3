"""What indexing learns from the earlier examination."""

from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from evm_platform.base.arrays import spread
from evm_platform.base.records import Record
from evm_platform.baseline.key_frames import KeyFrame
from evm_platform.baseline.past import PastExamination
from evm_platform.baseline.route import ROUTE, route_from_state
from evm_platform.baseline.sites import Site
from evm_platform.details.model import DatedDetails, DatedExtent
from evm_platform.examination.clips import ExaminationInfo
from evm_platform.examination.identity import Identity, same_patient
from evm_platform.stages.guidance import Route
from evm_platform.stages.method import Method
from evm_platform.stages.space import State

NO_SEGMENT = 0


class QualityCluster(Record):
    number: int
    frames: int
    clarity: float
    """The judge's mean score."""
    proposed: bool
    """Whether it was proposed as informative."""
    informative: bool
    examples: list[int]
    """Key frames that show what it holds."""


@dataclass(frozen=True)
class FrameTable:
    """Row i is frame i + 1. Clusters and segments count from 1, in order of first appearance."""

    time: np.ndarray
    informative: np.ndarray
    quality_cluster: np.ndarray
    segment: np.ndarray
    """NO_SEGMENT for an uninformative frame."""
    position: np.ndarray
    """n x 2: where each frame lies in the plot of the manifold; NaN for an uninformative frame."""


@dataclass(frozen=True, repr=False)
class Contents:
    """All that a baseline holds. `Baseline` adds its file and its summary, which are built on this."""

    method: Method
    examination: ExaminationInfo
    identity: Identity
    frames: FrameTable
    quality_clusters: list[QualityCluster]
    key_frames: dict[int, KeyFrame]
    """By frame number; the marked frames are among them."""
    sites: list[Site] = field(default_factory=list)
    states: dict[str, State] = field(default_factory=dict)
    """What the stages have fitted."""
    original: "Contents | None" = None
    """For a linked first run: the earlier examination, which reports show and reference."""
    sha256: str = ""
    """Of the file that it was read from."""
    history: list[PastExamination] = field(default_factory=list)
    """For a baseline of several examinations: each of them, oldest first."""
    extents: list[DatedExtent] = field(default_factory=list)
    """The Barrett's segment in each examination that measured it, oldest first."""

    @property
    def examinations(self) -> list[PastExamination]:
        """Those whose frames it numbers through, oldest first."""
        return self.history or [PastExamination(examination=self.examination, identity=self.identity)]

    @property
    def route(self) -> Route | None:
        """None if its method has no guide, or there is no order to follow. Frames are this baseline's key frames."""
        return route_from_state(self.states[ROUTE], self.sites) if ROUTE in self.states else None

    def past_of(self, frame: int) -> PastExamination:
        """The examination that one of its frames comes from."""
        return next(past for past in reversed(self.examinations) if past.frames_before < frame)

    def details_of(self, site: Site) -> list[DatedDetails]:
        """Oldest first. A linked first run's own follow those of the earlier examination."""
        earlier = self.original.sites if self.original else []
        before = [each for other in earlier if other.tracking_uid == site.tracking_uid for each in other.details]
        return before + site.details

    def admit(self, current: Identity, patient_id: str | None = None) -> Identity:
        """A later examination's identity, once it is sure to be the patient's of every examination in here."""
        if self.original and self.original.identity.patient:
            self.original.admit(current, patient_id)
        for past in self.history:
            if past.identity.patient:
                same_patient(past.identity, current, patient_id)
        return same_patient(self.identity, current, patient_id)

    def segment_of(self, frame: int) -> int:
        """A frame's segment. An uninformative one takes that of the nearest informative frame of its clip."""
        clip, within = self.examination.find(frame)
        first = frame - within
        segments = self.frames.segment[first : first + self.examination.clips[clip].frames]
        known = np.flatnonzero(segments != NO_SEGMENT)
        return int(segments[known[np.abs(known + 1 - within).argmin()]]) if len(known) else NO_SEGMENT

    def segment_key_frames(self, segment: int, most: int) -> list[KeyFrame]:
        """Key frames spread over one segment."""
        members = [frame for number, frame in self.key_frames.items() if self.frames.segment[number - 1] == segment]
        return [members[position] for position in spread(len(members), most)]


B = TypeVar("B", bound=Contents)
