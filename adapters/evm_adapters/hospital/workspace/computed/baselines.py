"""Each examination's baseline: what was learnt from its pictures and from the sites that are known in it."""

import json
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter

from evm_adapters.hospital.workspace.record.examinations import Examinations
from evm_adapters.hospital.workspace.record.marks import in_use
from evm_adapters.hospital.workspace.record.objects import Objects
from evm_adapters.hospital.workspace.record.sites import Attestation, Place
from evm_adapters.hospital.workspace.record.stored import StoredExamination
from evm_adapters.hospital.workspace.store.database import Database, digest
from evm_adapters.hospital.workspace.store.files import Files
from evm_platform.base.errors import EvmError, UnreadableError
from evm_platform.base.files import flush, sha256_of
from evm_platform.base.scratch import scratch_path
from evm_platform.baseline.file import StoredBaseline, read_baseline
from evm_platform.baseline.key_frames import KeyFrame
from evm_platform.baseline.model import Baseline
from evm_platform.pipeline.mark.carrying import marks_of
from evm_platform.pipeline.mark.marks import Mark
from evm_platform.registry.host import Host

MARKS = TypeAdapter(list[Mark])
DAMAGED = (
    "What was learnt from examination {examination} is damaged on the disk, and is being made again from its "
    "pictures. Nothing that was entered is lost."
)

log = logging.getLogger("evm")


def file_version(path: Path) -> tuple[int, int] | None:
    """It changes whenever the file is replaced. None if there is none."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_mtime_ns


def place_of(mark: Mark) -> Place:
    return mark.tracking_uid or "", mark.frame or 0, mark.x, mark.y


def marks_digest(stored: StoredExamination, attestations: list[Attestation]) -> str:
    """Equal for as long as its baseline needs no marking. Names are not part of it, since the record gives those."""
    return digest(stored.identity.model_dump_json(), sorted(repr(each.place) for each in in_use(attestations)))


def marking_inputs(stored: StoredExamination, attestations: list[Attestation]) -> str | None:
    """A hash of what its baseline is still to be marked with. None if it lacks nothing, or cannot be marked."""
    if not stored.indexed or stored.held or stored.damaged:
        return None
    wanted = marks_digest(stored, attestations)
    unread = [
        each.file for each in stored.objects if each.kind == "marks" and each.position is None and not each.problem
    ]
    return digest(wanted, unread, stored.indexed_clips) if unread or wanted != stored.marked_for else None


@dataclass(frozen=True)
class Baselines:
    database: Database
    files: Files
    host: Callable[[], Host]
    examinations: Examinations
    objects: Objects

    def path(self, examination: int) -> Path:
        """The file is replaced whole whenever an index or mark job ends, or it has been fitted again."""
        return self.files.of(examination) / "baseline.evm"

    def read(self, examination: int) -> StoredBaseline[Baseline]:
        """One that cannot be read is noted as damaged, and so is made again."""
        if not self.examinations.get(examination).indexed:
            raise EvmError(f"Examination {examination} has not been indexed yet. Wait until it is.")
        try:
            return read_baseline(Baseline, self.path(examination), self.host())
        except UnreadableError as error:
            self._update(examination, damaged=True)
            raise UnreadableError(DAMAGED.format(examination=examination)) from error

    def load(self, examination: int) -> Baseline:
        """One that must be fitted again is then stored, so that this happens once. Its marks stay, and so do runs."""
        version = file_version(self.path(examination))
        stored = self.read(examination)
        if stored.fits:
            return stored.contents
        baseline = stored.fitted()
        try:
            return self._store_refitted(examination, baseline, version)
        except OSError as error:
            log.warning("The refitted baseline of examination %d was not stored: %s.", examination, error.strerror)
            return baseline

    def save(self, made_from: StoredExamination, baseline: Baseline) -> None:
        """It then counts as unmarked, until `note_marked`."""
        path = self.path(made_from.id)
        self._update(made_from.id, marked_for="")
        # The transaction keeps this from falling between the check and the renaming in `_store_refitted`.
        with _staged(baseline, path.parent) as staged, self.database.transaction():
            staged.replace(path)
        flush(path.parent)
        self.note(made_from, baseline)

    def note(self, made_from: StoredExamination, baseline: Baseline) -> None:
        """List what the file holds, unless a correction has taken some of its pictures away meanwhile."""
        info = baseline.examination
        with self.database.transaction():
            now = self.examinations.get(made_from.id)
            used = [each.id for each in made_from.pictures][: len(info.clips)]
            if [each.id for each in now.pictures][: len(used)] != used:
                return
            self.database.change(
                "REPLACE INTO baselines (examination, frames, clips, sha256, applied, info) VALUES (?, ?, ?, ?, ?, ?)",
                *(now.id, info.frames, len(info.clips), info.clips[0].sha256),
                *(MARKS.dump_json(marks_of(baseline)).decode(), info.model_dump_json()),
            )
            self.objects.note_frames(made_from.pictures, info)

    def note_marked(self, examination: int, marks_digest: str, not_applied: list[str]) -> None:
        self._update(examination, marked_for=marks_digest, not_applied=json.dumps(not_applied))

    def forget(self, examination: int) -> None:
        """It counts as not indexed."""
        self.database.change("DELETE FROM baselines WHERE examination = ?", examination)

    def pictures(self, examination: int, frames: set[int]) -> dict[int, KeyFrame]:
        key_frames = self.read(examination).contents.key_frames if frames else {}
        return {number: key_frames[number] for number in frames & key_frames.keys()}

    def applied(self, patient: int) -> dict[int, list[Place]]:
        """The marks that each of a patient's baselines holds, by examination."""
        rows = self.database.rows(
            "SELECT id, applied FROM examinations JOIN baselines ON examination = id WHERE patient = ?", patient
        )
        return {examination: [place_of(each) for each in MARKS.validate_json(marks)] for examination, marks in rows}

    def _update(self, examination: int, **columns: object) -> None:
        changes = ", ".join(f"{column} = ?" for column in columns)
        self.database.change(f"UPDATE baselines SET {changes} WHERE examination = ?", *columns.values(), examination)

    def _store_refitted(self, examination: int, baseline: Baseline, version: tuple[int, int] | None) -> Baseline:
        """Unless a job has replaced the file meanwhile, or a correction has taken it away."""
        path = self.path(examination)
        with _staged(baseline, path.parent) as staged:
            sha256 = sha256_of(staged)
            with self.database.transaction():
                now = self.examinations.find(examination)
                if not (now and now.indexed and file_version(path) == version):
                    return baseline
                staged.replace(path)
        return replace(baseline, sha256=sha256)


@contextmanager
def _staged(baseline: Baseline, folder: Path) -> Iterator[Path]:
    with scratch_path(folder) as staged:
        baseline.save(staged)
        yield staged
