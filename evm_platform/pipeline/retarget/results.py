"""What a run of re-targeting found: the content of result.json, and what reporters are given."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pydantic import Field

from evm_platform.base.records import Record
from evm_platform.baseline.key_frames import KeyFrame
from evm_platform.baseline.model import Baseline
from evm_platform.examination.clips import Examination, ExaminationInfo
from evm_platform.examination.frames import Moment
from evm_platform.examination.identity import Identity
from evm_platform.stages.method import PluginUse
from evm_platform.stages.sightings import Sighting


@dataclass(frozen=True)
class FrameResult:
    moment: Moment
    informative: bool
    segment: int | None
    """The baseline's segment that the frame shows, if any."""
    sightings: tuple[Sighting, ...]
    """With points in pixels of the full frame."""
    seconds: float = 0.0
    """How long the analysis took."""


class Visit(Record):
    """A run of sightings of one site."""

    first_frame: int
    last_frame: int
    start_time: float = Field(description="Seconds from the start of the examination.")
    end_time: float
    sightings: int
    best_frame: int
    x: float | None = Field(description="In the best frame; null when only the scene is known.")
    y: float | None
    confidence: float = Field(ge=0, le=1)
    accepted: bool | None = Field(default=None, description="A reviewer's verdict; null until there is one.")


class SiteResult(Record):
    name: str
    tracking_uid: str
    visits: list[Visit]

    @property
    def findings(self) -> list[Visit]:
        """The visits that a reviewer has not rejected. With none, the site was not seen."""
        return [visit for visit in self.visits if visit.accepted is not False]


class Timings(Record):
    seconds: float = Field(description="Reading and analysing the whole examination.")
    frame_ms_median: float
    frame_ms_p95: float


class Result(Record):
    """The content of result.json. It holds no name or birth date."""

    evm_version: str
    created: datetime
    patient_id: str | None
    method: str
    parameters: dict[str, Any] = Field(description="The whole recipe, with defaults and seeds.")
    plugins: list[PluginUse]
    baseline_sha256: str
    baseline: ExaminationInfo = Field(description="The earlier examination; for a linked baseline, the original one.")
    examination: ExaminationInfo
    sites: list[SiteResult]
    dropped_frames: int = Field(description="Frames of a live feed that were not analysed.")
    timings: Timings


@dataclass(frozen=True)
class Run:
    result: Result
    identity: Identity
    """The current examination's patient and study."""
    baseline: Baseline
    examination: Examination
    frames: list[FrameResult]
    """Each analysed frame, in order."""
    best_frames: dict[int, KeyFrame]
    """The field of each visit's best frame, by frame number."""
