"""The workspace's examinations: whose each is, when it took place, and how its work stands."""

import json
import time
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from evm_adapters.audit import Audit
from evm_adapters.hospital.workspace.record.expired import EXPIRED
from evm_adapters.hospital.workspace.record.gap_log import logged_gaps
from evm_adapters.hospital.workspace.record.patients import Patients
from evm_adapters.hospital.workspace.record.stored import Origin, StoredExamination, StoredObject
from evm_adapters.hospital.workspace.store.database import Database, among
from evm_adapters.hospital.workspace.store.files import Files
from evm_adapters.hospital.workspace.store.queue import Jobs
from evm_platform.base.errors import EvmError
from evm_platform.examination import open_examination
from evm_platform.examination.clips import Clip, Examination, ExaminationInfo, keep_orientation
from evm_platform.examination.identity import Identity, Study
from evm_platform.registry.host import Host

CLOCKS_DIFFER_BY = 86400
"""Seconds by which a device may be ahead, as in another time zone, before its date is questioned."""

# A clock may be wrong, but what happens now does follow all that is here already.
_PLACE = """iif(by_clock, (
    SELECT max(ordered_at) FROM examinations other
    WHERE other.patient = examinations.patient AND other.id <= examinations.id
), ordered_at)"""
_DOUBT = f"""CASE
    WHEN ordered_at != took_place OR took_place > '{{soon}}' THEN 'future'
    WHEN dated AND by_clock AND substr({_PLACE}, 1, 8) > substr(took_place, 1, 8) THEN 'past'
    ELSE '' END"""
_SELECT = f"""
    SELECT id, patient, origin, stated, identity, took_place, dated, added, numbering, edition, rejected_report,
        look_again, missing_characters, {_PLACE} AS place, {_DOUBT} AS doubt, frames,
        coalesce(clips, 0) AS indexed_clips, coalesce(sha256, '') AS sha256, coalesce(damaged, FALSE) AS damaged,
        coalesce(marked_for, '') AS marked_for, coalesce(not_applied, '[]') AS not_applied
    FROM examinations LEFT JOIN baselines ON examination = id
"""
_MAY_HAVE_PROBLEMS = f"""
    missing_characters != '' OR {_DOUBT} != ''
    OR id IN (SELECT examination FROM baselines WHERE not_applied != '[]')
    OR id IN (SELECT examination FROM jobs WHERE problem != '')
    OR id IN (SELECT examination FROM objects WHERE problem != '' AND position IS NOT 0)
"""


class When(NamedTuple):
    """As DICOM writes them. The time may be empty."""

    date: str
    time: str = ""

    @classmethod
    def now(cls) -> "When":
        stamp = _stamp()
        return cls(stamp[:8], stamp[8:])


@dataclass(frozen=True)
class Examinations:
    database: Database
    audit: Audit
    jobs: Jobs
    files: Files
    host: Callable[[], Host]
    patients: Patients

    def all(self) -> list[StoredExamination]:
        """Oldest first."""
        return self._where("TRUE")

    def of_patient(self, patient: int) -> list[StoredExamination]:
        """Oldest first."""
        return self._where("patient = ?", patient)

    def of_patients(self, patients: Collection[int]) -> list[StoredExamination]:
        return self._where(among("patient"), json.dumps(list(patients)))

    def with_problems(self) -> list[StoredExamination]:
        return [each for each in self._where(_MAY_HAVE_PROBLEMS.format(soon=_soon())) if each.problems]

    def lacking_fonts(self) -> list[StoredExamination]:
        return self._where("missing_characters != ''")

    def patients_with_undated(self) -> set[int]:
        return {patient for (patient,) in self.database.rows("SELECT patient FROM examinations WHERE NOT dated")}

    def numbers(self) -> set[int]:
        return {number for (number,) in self.database.rows("SELECT id FROM examinations")}

    def patient_of(self, examination: int) -> int:
        row = self.database.row("SELECT patient FROM examinations WHERE id = ?", examination)
        return int(row["patient"]) if row else self.get(examination).patient

    def find(self, examination: int) -> StoredExamination | None:
        return next(iter(self._where("id = ?", examination)), None)

    def get(self, examination: int) -> StoredExamination:
        if (found := self.find(examination)) is None:
            raise EvmError(f"The workspace has no examination {examination}. `evm node status` lists them.")
        return found

    def info(self, examination: int) -> ExaminationInfo | None:
        """Its clips, once it has been indexed."""
        row = self.database.row("SELECT info FROM baselines WHERE examination = ?", examination)
        return ExaminationInfo.model_validate_json(row["info"]) if row else None

    def dismiss(self, examination: int, by: str) -> None:
        """Stop showing its problems. Those that keep its marks out of use stay."""
        with self.database.transaction():
            stored = self.get(examination)
            self.audit.record(by, "dismissed", examination, problems=stored.problems)
            self.database.change(
                "UPDATE objects SET position = 0 WHERE examination = ? AND problem != '' AND position ISNULL",
                examination,
            )
            self.update(examination, missing_characters="")
            for job in stored.jobs:
                if job.problem and job.kind != "withdraw" and not (job.kind == "mark" and stored.indexed):
                    self.jobs.dismiss(job)

    def create(
        self,
        origin: Origin,
        identity: Identity,
        patient: int | None = None,
        when: When | None = None,
        *,
        dicom: bool = False,
    ) -> int:
        """`patient` is the record that a person chose for it, and `when` a time that they typed."""
        patient, study = self.patients.enter(identity.patient, patient), identity.study or Study()
        if when is None or when == When(study.date):
            when = When(study.date, study.time)
        stated, now = None if origin == "live" else self.moment_of(patient, *when), _stamp()
        credible = stated is not None and stated <= _soon()
        return self.database.insert(
            "examinations",
            patient=patient,
            origin=origin,
            study_uid=study.uid if dicom else None,
            stated=identity.model_dump_json() if dicom else None,
            identity=identity.model_dump_json(),
            took_place=stated or now,
            dated=bool(stated) or origin == "live",
            ordered_at=stated if credible else now,
            by_clock=not credible,
            added=time.time(),
        )

    def update(self, examination: int, **columns: object) -> None:
        changes = ", ".join(f"{column} = ?" for column in columns)
        self.database.change(f"UPDATE examinations SET {changes} WHERE id = ?", *columns.values(), examination)

    def set_date(self, examination: int, when: When) -> None:
        """As a person gives it, so it is not questioned."""
        if took_place := self.moment_of(self.patient_of(examination), *when):
            self.update(examination, took_place=took_place, ordered_at=took_place, dated=True, by_clock=False)

    def delete(self, examination: int) -> None:
        self.database.change("DELETE FROM examinations WHERE id = ?", examination)

    def moment_of(self, patient: int, date: str, time_of_day: str) -> str | None:
        """A DICOM date and time as `took_place`. Without a time, it follows the patient's others of that day."""
        date, time_of_day = date.replace(".", ""), time_of_day.replace(":", "")[:6]
        if not (len(date) == 8 and date.isdecimal() and int(date)):
            return None
        if time_of_day.isdecimal():
            return date + time_of_day.ljust(6, "0")
        ((latest,),) = self.database.rows(
            "SELECT max(took_place) FROM examinations WHERE patient = ? AND took_place LIKE ?", patient, f"{date}%"
        )
        return latest or f"{date}000000"

    def paths(self, examination: int) -> list[Path]:
        """The pictures that are in use, in the order of their frames."""
        stored = self.get(examination)
        if stored.held:
            raise EvmError(f"Some pictures of examination {examination} cannot be used. Replace or remove them.")
        if stored.expired:
            raise EvmError(EXPIRED)
        return [self.files.of(examination) / each.file for each in stored.pictures if each.file]

    def open(self, examination: int) -> Examination:
        """Its frames. Late objects come last, so that no frame changes its number."""
        stored, paths = self.get(examination), self.paths(examination)
        if not paths:
            raise EvmError(f"Examination {examination} has no readable picture yet. Send the whole study.")
        clips: list[Clip] = [clip for path in paths for clip in open_examination(path, self.host()).clips]
        for clip in clips:
            clip.identity = stored.identity
        clips[0].known_gaps = logged_gaps(self.files.of(examination))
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
        for job in self.jobs.where(theirs, *values):
            jobs[job.examination].append(job)
        for row in self.database.rows(f"SELECT * FROM objects WHERE {theirs} ORDER BY sort_key", *values):
            objects[row["examination"]].append(StoredObject.of(row))
        stored = []
        for row in self.database.rows(f"{_SELECT.format(soon=_soon())} WHERE {condition}", *values):
            parsed = {
                "stated": row["stated"] and Identity.model_validate_json(row["stated"]),
                "identity": Identity.model_validate_json(row["identity"]),
                "not_applied": json.loads(row["not_applied"]),
            }
            stored.append(StoredExamination(**{**row, **parsed}, jobs=jobs[row["id"]], objects=objects[row["id"]]))
        return sorted(stored, key=lambda each: each.order)


def _stamp(seconds_ahead: float = 0) -> str:
    return time.strftime("%Y%m%d%H%M%S", time.localtime(time.time() + seconds_ahead))


def _soon() -> str:
    return _stamp(CLOCKS_DIFFER_BY)
