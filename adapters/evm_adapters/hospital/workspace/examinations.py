"""The workspace's examinations, and which of them comes before which."""

import sqlite3
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from filelock import BaseFileLock, FileLock

from evm_adapters.dicom.codes import BODY_STRUCTURE
from evm_adapters.hospital.workspace.jobs import Job, Kind
from evm_adapters.hospital.workspace.part import Part
from evm_platform.base.errors import EvmError
from evm_platform.examination import open_examination
from evm_platform.examination.clips import Clip, Examination, ExaminationInfo, keep_orientation
from evm_platform.examination.identity import Identity, Patient, Study, same_patient

Origin = Literal["received", "added", "live"]

_SELECT = "SELECT id, origin, identity, added, chosen_earlier, info IS NOT NULL AS indexed FROM examinations"


@dataclass(frozen=True)
class StoredExamination:
    id: int
    origin: Origin
    identity: Identity
    added: float
    chosen_earlier: int | None
    indexed: bool
    jobs: list[Job]
    """The unfinished ones, with their progress."""
    problems: list[str]
    """Why jobs failed or wait for another attempt, and why objects were set aside."""

    @property
    def state(self) -> Literal["failed", "working", "waiting", "ready"]:
        states = {job.state for job in self.jobs}
        if "failed" in states:
            return "failed"
        return "working" if "running" in states else "waiting" if states else "ready"

    @property
    def study(self) -> Study:
        return self.identity.study or Study()

    @property
    def when(self) -> str:
        """YYYYMMDDHHMMSS: the study's date and time or, without a date, when it was added."""
        if not self.study.date:
            return time.strftime("%Y%m%d%H%M%S", time.localtime(self.added))
        return self.study.date.replace(".", "") + self.study.time.replace(":", "")[:6].ljust(6, "0")


class Examinations(Part):
    def all(self) -> list[StoredExamination]:
        """Oldest first."""
        return self._stored(self._database.rows(_SELECT))

    def get(self, examination: int) -> StoredExamination:
        if not (found := self._stored(self._database.rows(f"{_SELECT} WHERE id = ?", examination))):
            raise EvmError(f"The workspace has no examination {examination}. `evm node status` lists them.")
        return found[0]

    def folder(self, examination: int) -> Path:
        return self._workspace.folder / "examinations" / str(int(examination))

    def info(self, examination: int) -> ExaminationInfo | None:
        """Its clips, once it has been indexed."""
        row = self._database.row("SELECT info FROM examinations WHERE id = ? AND info IS NOT NULL", examination)
        return ExaminationInfo.model_validate_json(row["info"]) if row else None

    def lock(self, examination: int, kind: Kind) -> BaseFileLock:
        """Held during a job, and freed if its process dies. The baseline and results have one each."""
        name = "baseline.lock" if kind in ("index", "mark") else "results.lock"
        return FileLock(self.folder(examination) / name, mode=0o600, thread_local=False)

    def identify(self, examination: int, identity: Identity, by: str) -> None:
        """Give an examination that is not DICOM the patient or the study that it lacks."""
        with self._database.transaction():
            old, run = self.get(examination).identity, self._workspace.runs.get(examination)
            if old.study and (old.study.uid or old.study.accession):
                identity = identity.model_copy(update={"study": old.study})
            if old.patient and (not identity.patient or old.patient.conflict(identity.patient)):
                raise EvmError(f"Examination {examination} belongs to patient '{old.patient.id}', and that stays so.")
            if self._database.row("SELECT study_uid FROM examinations WHERE id = ? AND study_uid NOTNULL", examination):
                raise EvmError("DICOM objects carry their own patient and study. Correct them at their source.")
            if run:
                same_patient(self.get(run.earlier).identity, identity)
            self._database.rows(
                "UPDATE examinations SET patient_id = ?, identity = ? WHERE id = ?",
                *(identity.patient and identity.patient.id, identity.model_dump_json(), examination),
            )
            self._audit.record(by, "identified", examination, patient_id=identity.patient and identity.patient.id)
            self._jobs.request(examination, "mark")
            self._jobs.request(examination, "report")
            self._workspace.runs.bring_up_to_date(examination)

    def dismiss(self, examination: int, by: str) -> None:
        """Stop showing its problems. Marks that could not be applied stay one: its baseline is out of date."""
        with self._database.transaction():
            stored = self.get(examination)
            self._audit.record(by, "dismissed", examination, problems=stored.problems)
            self._workspace.objects.dismiss(examination)
            for job in stored.jobs:
                if job.problem and not (job.kind == "mark" and stored.indexed):
                    self._jobs.finish(job)

    def create(self, origin: Origin, identity: Identity, study_uid: str | None = None) -> int:
        examination = self._database.rows(
            """INSERT INTO examinations (origin, patient_id, study_uid, identity, added)
            VALUES (?, ?, ?, ?, ?) RETURNING id""",
            origin,
            identity.patient.id if identity.patient else None,
            study_uid,
            identity.model_dump_json(),
            time.time(),
        )[0]["id"]
        return int(examination)

    def open(self, examination: int) -> Examination:
        """Its frames. Late objects come last, so that no frame ever changes its number."""
        if not (paths := self._workspace.objects.paths(examination)):
            raise EvmError(f"Examination {examination} has no readable picture yet. Send the whole study.")
        clips: list[Clip] = [clip for path in paths for clip in open_examination(path, self._workspace.host).clips]
        identity = self.get(examination).identity
        for clip in clips:
            clip.identity = identity
        if known := self.info(examination):
            keep_orientation(clips, known)
        return Examination(clips, str(paths[0] if len(paths) == 1 else paths[0].parent))

    def of_patient(self, identity: Identity) -> list[StoredExamination]:
        """Those with the patient's ID and issuer, oldest first. Anonymous ones belong to nobody."""
        if identity.patient is None:
            return []
        # A second birth date is not filtered out here, so that re-targeting refuses it where people can see.
        patient = identity.patient.model_copy(update={"birth_date": ""})
        namesakes = self._stored(self._database.rows(f"{_SELECT} WHERE patient_id = ?", patient.id))
        return [each for each in namesakes if each.identity.patient and not patient.conflict(each.identity.patient)]

    def earlier(self, examination: int) -> StoredExamination | None:
        """Whose sites are looked for in it: a user's choice, or the latest study of its region that has sites."""
        own = self.get(examination)
        if own.chosen_earlier:
            return self.get(own.chosen_earlier)
        for other in reversed(self._surely_of_patient(own.identity)):
            in_time = (other.when, other.id) < (own.when, own.id)
            same_study = own.study.uid and own.study.uid == other.study.uid
            comparable = in_time and not same_study and _same_region(own.study, other.study)
            if comparable and self._workspace.marks.with_visits(other.id):
                return other
        return None

    def later(self, examination: int) -> list[int]:
        """Those whose runs may depend on its sites."""
        own = self.get(examination)
        chose_it = self._database.rows("SELECT id FROM examinations WHERE chosen_earlier = ?", examination)
        following = [each.id for each in self.of_patient(own.identity) if (each.when, each.id) > (own.when, own.id)]
        return sorted({*following, *(row["id"] for row in chose_it)})

    def _surely_of_patient(self, identity: Identity) -> list[StoredExamination]:
        """A typed ID fits every issuer. Once two issuers use that ID, only a person can say whose it is."""
        if (patient := identity.patient) is None:
            return []
        namesakes = self.of_patient(Identity(patient=Patient(id=patient.id, typed=True)))
        patients = {each.id: each.identity.patient for each in namesakes if each.identity.patient}
        if len({each.issuer for each in patients.values() if not each.typed}) < 2:
            return self.of_patient(identity)
        return [each for each in namesakes if patients[each.id].issuer == patient.issuer]

    def _stored(self, rows: list[sqlite3.Row]) -> list[StoredExamination]:
        stored = []
        for row in rows:
            jobs = self._jobs.unfinished(row["id"])
            problems = [f"{job.kind}: {job.problem}" for job in jobs if job.problem]
            problems += self._workspace.objects.problems(row["id"])
            identity = Identity.model_validate_json(row["identity"])
            stored.append(StoredExamination(**{**row, "identity": identity}, jobs=jobs, problems=problems))
        return sorted(stored, key=lambda each: (each.when, each.id))


def _same_region(first: Study, second: Study) -> bool:
    """Many devices state no region, so only two stated regions can differ."""
    names = [_region_names(first), _region_names(second)]
    return not all(names) or bool(names[0] & names[1])


def _region_names(study: Study) -> set[str]:
    names = [study.body_part]
    if study.region and study.region.value != BODY_STRUCTURE.value:
        names += [study.region.value, study.region.meaning]
    return {name.upper().replace("OE", "E") for name in names if name}
