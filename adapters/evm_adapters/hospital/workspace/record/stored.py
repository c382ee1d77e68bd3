"""An examination and its objects, as the workspace holds them."""

import json
import sqlite3
from dataclasses import dataclass
from typing import Literal, Self

from evm_adapters.dicom.codes import BODY_STRUCTURE
from evm_adapters.hospital.workspace.store.queue import Job
from evm_adapters.reporters.common.fonts import choose_fonts, debian_packages
from evm_adapters.reporters.common.wording import date
from evm_platform.examination.identity import Identity, Study

Origin = Literal["received", "added", "live"]

DOUBTS = {
    "future": "Its date, {date}, lies in the future, or did when it arrived. Check it, and this computer's clock.",
    "past": "It was recorded on {date} by this computer's clock, but an examination that was here before it is of a "
    "later day. Check both dates, and the clock.",
}


@dataclass(frozen=True)
class StoredObject:
    """A row of the table `objects`, which the schema explains."""

    id: int
    examination: int
    uid: str | None
    kind: Literal["pictures", "marks"]
    file: str | None
    names: list[str]
    sort_key: str
    position: int | None
    problem: str
    rejected: bool
    frames: int | None
    content: str | None
    received: bool
    added: float

    @classmethod
    def of(cls, row: sqlite3.Row) -> Self:
        return cls(**{**row, "names": json.loads(row["names"])})

    @property
    def troubled(self) -> bool:
        return bool(self.problem) and self.position != 0


@dataclass(frozen=True)
class StoredExamination:
    id: int
    patient: int
    origin: Origin
    stated: Identity | None
    """What its DICOM objects say."""
    identity: Identity
    """Under which its reports are filed."""
    took_place: str
    """YYYYMMDDHHMMSS."""
    dated: bool
    """If not, `took_place` is only when it was added."""
    added: float
    place: str
    """The time by which it is ordered. It is `took_place`, unless a date or the clock cannot be right."""
    doubt: Literal["", "future", "past"]
    frames: int | None
    """None until it is indexed."""
    indexed_clips: int
    """How many of its pictures its baseline holds. A folder is one object with many clips."""
    sha256: str
    """Of its first clip, once it is indexed."""
    damaged: bool
    """Its baseline cannot be read."""
    marked_for: str
    not_applied: list[str]
    """Why its baseline lacks some of its marks."""
    numbering: int
    edition: int
    rejected_report: str
    look_again: bool
    jobs: list[Job]
    """The unfinished ones, with their progress."""
    objects: list[StoredObject]
    missing_characters: str
    """Those for which its latest report had no font."""

    @property
    def indexed(self) -> bool:
        return self.frames is not None

    @property
    def state(self) -> Literal["failed", "working", "waiting", "ready"]:
        states = {job.state for job in self.jobs}
        if "failed" in states:
            return "failed"
        return "working" if "running" in states else "waiting" if states else "ready"

    @property
    def problems(self) -> list[str]:
        """Why jobs failed or wait, why objects and marks are not in use, and what else needs a person."""
        of_jobs = [f"{job.kind}: {job.problem}" for job in self.jobs if job.problem]
        of_objects = [f"object {each.id} is set aside: {each.problem}" for each in self.objects if each.troubled]
        of_date = [self.date_doubt] if self.doubt else []
        return of_jobs + of_objects + self.not_applied + self.font_problems + of_date

    @property
    def date_doubt(self) -> str:
        return self.doubt and DOUBTS[self.doubt].format(date=date(self.took_place[:8]))

    @property
    def font_problems(self) -> list[str]:
        cause = "Its PDF shows some characters as numbers, since a font is missing."
        packages = debian_packages(choose_fonts(self.missing_characters).lacking) if self.missing_characters else []
        return [f"{cause} Install {package} (Debian's name), and restart evm." for package in packages]

    @property
    def study(self) -> Study:
        return self.identity.study or Study()

    @property
    def date(self) -> str:
        """YYYYMMDD; empty if it is not known."""
        return self.took_place[:8] if self.dated else ""

    @property
    def location(self) -> str:
        """What runs call it, in place of a path."""
        return f"examination {self.id}"

    @property
    def order(self) -> tuple[str, int]:
        return self.place, self.id

    @property
    def pictures(self) -> list[StoredObject]:
        """Those that have frame numbers, in that order."""
        placed = [each for each in self.objects if each.kind == "pictures" and each.position]
        return sorted(placed, key=lambda each: each.position or 0)

    @property
    def held(self) -> bool:
        """Pictures on which people have entered something are damaged or rejected, so nothing may use it."""
        return any(each.problem for each in self.pictures)

    @property
    def withdrawn(self) -> bool:
        """A PACS has rejected all of its pictures."""
        return bool(self.pictures) and all(each.rejected for each in self.pictures)

    @property
    def expired(self) -> bool:
        return any(each.file is None and not each.rejected for each in self.pictures)

    @property
    def searchable(self) -> bool:
        return self.indexed and not self.held and not self.expired

    @property
    def refiled(self) -> bool:
        """Its DICOM objects name another patient or study, so reports cite copies of them under the right one."""
        return self.stated is not None and unnamed(self.stated) != unnamed(self.identity)

    @property
    def sendable(self) -> bool:
        return bool(self.identity.patient and (self.study.uid or self.study.accession))

    def reports_newer_than(self, report: int) -> set[int]:
        """Among its reports of marks, by their numbers as objects."""
        keys = {each.id: each.sort_key for each in self.objects if each.kind == "marks"}
        return {number for number, key in keys.items() if key > keys[report]}

    def shares_region_with(self, other: "StoredExamination") -> bool:
        """Many devices state no region, so only two stated regions can differ."""
        own, theirs = _region_names(self.study), _region_names(other.study)
        return not (own and theirs) or bool(own & theirs)


def unnamed(identity: Identity) -> Identity:
    """What an archive files it by. A name can be corrected without moving anything."""
    return identity.model_copy(
        update={"patient": identity.patient and identity.patient.model_copy(update={"name": ""})}
    )


def _region_names(study: Study) -> set[str]:
    names = [study.body_part]
    if study.region and study.region.value != BODY_STRUCTURE.value:
        names += [study.region.value, study.region.meaning]
    return {name.upper().replace("OE", "E") for name in names if name}
