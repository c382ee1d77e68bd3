"""The workspace's examinations: whose each is, when it took place, and how its work stands."""

import json
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from filelock import BaseFileLock, FileLock

from evm_adapters.hospital.workspace.gap_log import logged_gaps
from evm_adapters.hospital.workspace.jobs import Job, Kind
from evm_adapters.hospital.workspace.objects import StoredObject
from evm_adapters.hospital.workspace.part import Part
from evm_platform.base.errors import EvmError
from evm_platform.examination import open_examination
from evm_platform.examination.clips import Clip, Examination, ExaminationInfo, keep_orientation
from evm_platform.examination.identity import Identity, Study

Origin = Literal["received", "added", "live"]

_COLUMNS = """id, patient, origin, stated, identity, took_place, dated, added, info IS NOT NULL AS indexed,
    not_applied, numbering, edition, rejected_report, look_again"""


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
    indexed: bool
    not_applied: list[str]
    """Why its baseline lacks some of its marks."""
    numbering: int
    edition: int
    rejected_report: str
    look_again: bool
    jobs: list[Job]
    """The unfinished ones, with their progress."""
    objects: list[StoredObject]
    missing_fonts: list[str]
    """The Debian packages with the fonts that its latest report lacks."""

    @property
    def state(self) -> Literal["failed", "working", "waiting", "ready"]:
        states = {job.state for job in self.jobs}
        if "failed" in states:
            return "failed"
        return "working" if "running" in states else "waiting" if states else "ready"

    @property
    def problems(self) -> list[str]:
        """Why jobs failed or wait for another attempt, why objects and marks are not in use, and missing fonts."""
        of_jobs = [f"{job.kind}: {job.problem}" for job in self.jobs if job.problem]
        of_objects = [f"object {each.id} is set aside: {each.problem}" for each in self.objects if each.troubled]
        return of_jobs + of_objects + self.not_applied + self.font_problems

    @property
    def font_problems(self) -> list[str]:
        cause = "Its PDF shows some characters as numbers, since a font is missing."
        return [f"{cause} Install {package} (Debian's name), and restart evm." for package in self.missing_fonts]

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
        return self.took_place, self.id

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
    def expired(self) -> bool:
        return any(each.file is None and not each.rejected for each in self.pictures)

    @property
    def searchable(self) -> bool:
        return self.indexed and not self.held and not self.expired

    @property
    def refiled(self) -> bool:
        """Its DICOM objects name another patient or study, so reports cite copies of them under the right one."""
        return self.stated is not None and self.stated != self.identity

    @property
    def sendable(self) -> bool:
        return bool(self.identity.patient and (self.study.uid or self.study.accession))


class Examinations(Part):
    def all(self) -> list[StoredExamination]:
        """Oldest first."""
        return self._where("TRUE")

    def of_patient(self, patient: int) -> list[StoredExamination]:
        """Oldest first."""
        return self._where("patient = ?", patient)

    def find(self, examination: int) -> StoredExamination | None:
        return next(iter(self._where("id = ?", examination)), None)

    def get(self, examination: int) -> StoredExamination:
        if (found := self.find(examination)) is None:
            raise EvmError(f"The workspace has no examination {examination}. `evm node status` lists them.")
        return found

    def folder(self, examination: int) -> Path:
        return self._workspace.folder / "examinations" / str(int(examination))

    def info(self, examination: int) -> ExaminationInfo | None:
        """Its clips, once it has been indexed."""
        row = self._database.row("SELECT info FROM examinations WHERE id = ? AND info IS NOT NULL", examination)
        return ExaminationInfo.model_validate_json(row["info"]) if row else None

    def lock(self, examination: int, kind: Kind) -> BaseFileLock:
        """Held during a job, and freed if its process dies. The baseline and results have one each."""
        name = f"{int(examination)}-{'baseline' if kind in ('index', 'mark') else 'results'}.lock"
        return FileLock(self._workspace.folder / "locks" / name, mode=0o600, thread_local=False)

    def dismiss(self, examination: int, by: str) -> None:
        """Stop showing its problems. Those that keep its marks out of use stay."""
        with self._database.transaction():
            stored = self.get(examination)
            self._audit.record(by, "dismissed", examination, problems=stored.problems)
            self._workspace.objects.dismiss(examination)
            self._workspace.reports.dismiss_missing_fonts(examination)
            for job in stored.jobs:
                if job.problem and job.kind != "withdraw" and not (job.kind == "mark" and stored.indexed):
                    self._jobs.finish(job)

    def create(self, origin: Origin, identity: Identity, patient: int | None = None, *, dicom: bool = False) -> int:
        """`patient` is the record that a person chose for it."""
        patient, study = self._workspace.patients.enter(identity.patient, patient), identity.study or Study()
        took_place = None if origin == "live" else self.moment_of(patient, study.date, study.time)
        return self._database.insert(
            "examinations",
            patient=patient,
            origin=origin,
            study_uid=study.uid if dicom else None,
            stated=identity.model_dump_json() if dicom else None,
            identity=identity.model_dump_json(),
            took_place=took_place or time.strftime("%Y%m%d%H%M%S"),
            dated=bool(took_place) or origin == "live",
            added=time.time(),
        )

    def moment_of(self, patient: int, date: str, time_of_day: str) -> str | None:
        """A DICOM date and time as `took_place`. Without a time, it follows the patient's others of that day."""
        date, time_of_day = date.replace(".", ""), time_of_day.replace(":", "")[:6]
        if not (len(date) == 8 and date.isdecimal() and int(date)):
            return None
        if time_of_day.isdecimal():
            return date + time_of_day.ljust(6, "0")
        ((latest,),) = self._database.rows(
            "SELECT max(took_place) FROM examinations WHERE patient = ? AND took_place LIKE ?", patient, f"{date}%"
        )
        return latest or f"{date}000000"

    def open(self, examination: int) -> Examination:
        """Its frames. Late objects come last, so that no frame changes its number."""
        stored, paths = self.get(examination), self._workspace.objects.paths(examination)
        if not paths:
            raise EvmError(f"Examination {examination} has no readable picture yet. Send the whole study.")
        clips: list[Clip] = [clip for path in paths for clip in open_examination(path, self._workspace.host).clips]
        for clip in clips:
            clip.identity = stored.identity
        clips[0].known_gaps = logged_gaps(self.folder(examination))
        if known := self.info(examination):
            keep_orientation(clips, known)
        return Examination(clips, str(paths[0] if len(paths) == 1 else paths[0].parent))

    def as_people_know_it(self, stored: StoredExamination, info: ExaminationInfo) -> ExaminationInfo:
        """With the names of its files in place of those under which they are stored."""
        names = (name for each in stored.pictures for name in each.names)
        clips = [clip.model_copy(update={"name": next(names, "")}) for clip in info.clips]
        return info.model_copy(update={"clips": clips, "location": stored.location})

    def _where(self, condition: str, *values: object) -> list[StoredExamination]:
        theirs = f"examination IN (SELECT id FROM examinations WHERE {condition})"
        jobs, objects = defaultdict(list), defaultdict(list)
        for row in self._database.rows(f"SELECT * FROM jobs WHERE {theirs} ORDER BY due", *values):
            jobs[row["examination"]].append(Job(**row))
        for row in self._database.rows(f"SELECT * FROM objects WHERE {theirs} ORDER BY sort_key", *values):
            objects[row["examination"]].append(StoredObject.of(row))
        missing_fonts = self._workspace.reports.missing_fonts(condition, *values)
        stored = []
        for row in self._database.rows(f"SELECT {_COLUMNS} FROM examinations WHERE {condition}", *values):
            parsed = {
                "stated": row["stated"] and Identity.model_validate_json(row["stated"]),
                "identity": Identity.model_validate_json(row["identity"]),
                "not_applied": json.loads(row["not_applied"]),
                "missing_fonts": missing_fonts.get(row["id"], []),
            }
            stored.append(StoredExamination(**{**row, **parsed}, jobs=jobs[row["id"]], objects=objects[row["id"]]))
        return sorted(stored, key=lambda each: each.order)
