"""What a run of re-targeting found: the content of result.json, and what reporters are given."""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, Literal

from pydantic import Field

from evm_platform.base.records import Record
from evm_platform.base.runtime import Runtime
from evm_platform.baseline.key_frames import KeyFrame
from evm_platform.baseline.model import Baseline
from evm_platform.baseline.notebook import as_html, as_text
from evm_platform.baseline.sites import Site, Spot
from evm_platform.details.model import DatedDetails, DatedExtent
from evm_platform.examination.clips import Examination, ExaminationInfo
from evm_platform.examination.frames import Moment
from evm_platform.examination.identity import Identity
from evm_platform.pipeline.retarget.kept_clips import KeptClip
from evm_platform.pipeline.retarget.notebook import run_summary
from evm_platform.stages.basis import Basis
from evm_platform.stages.guidance import Guidance
from evm_platform.stages.method import PluginUse
from evm_platform.stages.sightings import Sighting

NOT_SEEN_IS_NOT_GONE = '"Not seen" does not mean that a lesion has gone: the software did not recognise the site.'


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
    hunches: tuple[Sighting, ...] = ()
    """What was too weak to show. A `Run` keeps only the likeliest, as each site's `not_seen`."""
    guidance: Guidance | None = None
    """None if the method has no guide."""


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
    radius: float | None = Field(default=None, description="The site lies within so many pixels nine times in ten.")
    basis: Basis = Field(default=Basis.PATTERN, description="What the best frame's sighting rests on.")
    view_frame: int | None = Field(default=None, description="The baseline's frame that the best frame matched.")
    accepted: bool | None = Field(default=None, description="A reviewer's verdict; null until there is one.")
    reviewer: str = Field(default="", description="Who gave the verdict, if they were signed in.")

    @property
    def chosen(self) -> bool:
        """A reviewer made it from one of the likeliest frames, so it rests on no sighting."""
        return not self.sightings

    @property
    def merit(self) -> tuple[bool, bool, bool, float]:
        """Orders a site's visits. The best is the one that a report shows as "now"."""
        return self.x is not None, self.accepted is True, self.basis.confirmed, self.confidence


class CandidateFrame(Record):
    """A frame that may show a site, though too faintly for a marker."""

    frame: int
    time: float
    x: float | None
    y: float | None
    confidence: float = Field(ge=0, le=1)
    radius: float | None
    basis: Basis
    view_frame: int | None


Stretch = Literal["passed", "reached", "not reached"]


class NotSeen(Record):
    reason: str
    stretch: Stretch | None = Field(default=None, description="Its stretch of the route; null if that is not known.")
    likeliest: list[CandidateFrame] = Field(description="Up to three frames for a reviewer to look at, best first.")


def stored_values(sighting: Sighting) -> dict[str, Any]:
    """What a visit, a candidate frame and a row of sightings.csv keep of a sighting, to a tenth of a pixel."""
    x, y = (round(value, 1) for value in sighting.point) if sighting.point else (None, None)
    return {
        "x": x,
        "y": y,
        "confidence": sighting.confidence,
        "radius": round(sighting.radius, 1) if sighting.point and sighting.radius else None,
        "basis": sighting.basis,
        "view_frame": sighting.view_frame,
    }


class SiteResult(Record):
    name: str
    tracking_uid: str
    visits: list[Visit]
    not_seen: NotSeen | None = Field(default=None, description="For a site that was looked for and has no visit.")
    details: list[DatedDetails] = Field(default=[], description="What each examination found, oldest first.")
    marks: list[Spot] = Field(
        default=[], description="In a workspace, for a site without a finding: where a person marked it here."
    )

    @property
    def findings(self) -> list[Visit]:
        """The visits that a reviewer has not rejected. With none, the site was not seen."""
        return [visit for visit in self.visits if visit.accepted is not False]

    @property
    def why_not_seen(self) -> str:
        """For a site that was looked for and has no finding."""
        if self.visits:
            return "Every proposed visit was rejected on review."
        return self.not_seen.reason if self.not_seen else "The scope may not have passed it, or it may have changed."

    @property
    def likeliest(self) -> list[CandidateFrame]:
        """The frames to look at, while there is neither a finding nor a mark."""
        return self.not_seen.likeliest if self.not_seen and not (self.findings or self.marks) else []


class Timings(Record):
    seconds: float = Field(description="Reading and analysing the whole examination.")
    frame_ms_median: float
    frame_ms_p95: float


class Result(Record):
    """The content of result.json. It holds neither the patient's name nor their birth date."""

    evm_version: str
    created: datetime
    patient_id: str | None
    method: str
    parameters: dict[str, Any] = Field(description="The whole recipe, with defaults and seeds.")
    plugins: list[PluginUse]
    baseline_sha256: str
    baseline: ExaminationInfo | None = Field(
        description="The earlier examination; for a linked baseline, the original one. "
        "Null in a workspace, for an examination in which no site was looked for."
    )
    examination: ExaminationInfo
    sites: list[SiteResult]
    new_sites: list[Site] = Field(default=[], description="In a workspace: those that are first known from here.")
    extents: list[DatedExtent] = Field(default=[], description="The Barrett's segment, by examination, oldest first.")
    site_numbers: dict[str, int] = Field(
        default={}, description="In a workspace: the number that each site has for life, by tracking UID."
    )
    next_surveillance: date | None = Field(
        default=None, description="In a workspace: the date that this examination gave the patient as a whole."
    )
    dropped_frames: int = Field(description="Frames of a live feed that were not analysed.")
    timings: Timings
    runtime: Runtime | None = Field(default=None, description="Where networks ran; null from version 0.1.0.")

    def number_of(self, site: Site | SiteResult) -> int:
        """What reports print beside its name. Outside a workspace, sites count from 1."""
        if number := self.site_numbers.get(site.tracking_uid):
            return number
        uids = [each.tracking_uid for each in self.sites] + [each.tracking_uid for each in self.new_sites]
        return uids.index(site.tracking_uid) + 1


class Signature(Record):
    """A person answers for a report."""

    name: str
    """As it is printed."""
    time: datetime
    family_name: str = ""
    """Empty if the parts of the name are not known."""
    given_name: str = ""


@dataclass(frozen=True, repr=False)
class Run:
    result: Result
    identity: Identity
    """The current examination's patient and study."""
    baseline: Baseline
    examination: Examination
    frames: list[FrameResult]
    """Each analysed frame, in order."""
    best_frames: dict[int, KeyFrame]
    """By frame number: the field of each visit's best frame, each candidate frame and each mark with a picture."""
    signature: Signature | None = None
    """Without one, its reports are unverified."""
    clips: dict[str, KeptClip] = field(default_factory=dict)
    """Each site's latest endomicroscopy clip, by tracking UID. Only a workspace keeps any."""

    def __repr__(self) -> str:
        return as_text(*run_summary(self))

    def _repr_html_(self) -> str:
        return as_html(*run_summary(self))
