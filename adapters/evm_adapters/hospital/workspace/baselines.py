"""Each examination's baseline: what was learnt from its pictures and from the sites that are known in it."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter

from evm_adapters.hospital.workspace.examinations import StoredExamination
from evm_adapters.hospital.workspace.part import Part
from evm_platform.base.errors import EvmError
from evm_platform.base.files import flush, sha256_of
from evm_platform.base.scratch import scratch_path
from evm_platform.baseline.file import read_baseline
from evm_platform.baseline.key_frames import KeyFrame
from evm_platform.baseline.model import Baseline
from evm_platform.pipeline.mark.carrying import marks_of
from evm_platform.pipeline.mark.marks import Mark

MARKS = TypeAdapter(list[Mark])

log = logging.getLogger("evm")


def file_version(path: Path) -> tuple[int, int]:
    """It changes whenever the file is replaced."""
    status = path.stat()
    return status.st_ino, status.st_mtime_ns


class Baselines(Part):
    def path(self, examination: int) -> Path:
        """The file is replaced whole whenever an index or mark job ends, or it has been fitted again."""
        return self._workspace.examinations.folder(examination) / "baseline.evm"

    def load(self, examination: int) -> Baseline:
        """One that must be fitted again is then stored, so that this happens once. Its marks stay, and so do runs."""
        if not self._workspace.examinations.get(examination).indexed:
            raise EvmError(f"Examination {examination} has not been indexed yet. Wait until it is.")
        version = file_version(self.path(examination))
        stored = read_baseline(Baseline, self.path(examination), self._workspace.host)
        if stored.fits:
            return stored.contents
        baseline = stored.fitted()
        try:
            return self._store_refitted(examination, baseline, version)
        except OSError as error:
            log.warning("The refitted baseline of examination %d was not stored: %s.", examination, error.strerror)
            return baseline

    def save(self, made_from: StoredExamination, baseline: Baseline) -> None:
        path = self.path(made_from.id)
        # The transaction keeps this from falling between the check and the renaming in `_store_refitted`.
        with _staged(baseline, path.parent) as staged, self._database.transaction():
            staged.replace(path)
        flush(path.parent)
        self.note(made_from, baseline)

    def note(self, made_from: StoredExamination, baseline: Baseline) -> None:
        """List what the file holds, unless a correction has taken some of its pictures away meanwhile."""
        with self._database.transaction():
            now = self._workspace.examinations.get(made_from.id)
            used = [each.id for each in made_from.pictures][: len(baseline.examination.clips)]
            if [each.id for each in now.pictures][: len(used)] != used:
                return
            info, applied = baseline.examination.model_dump_json(), MARKS.dump_json(marks_of(baseline)).decode()
            self._database.rows("UPDATE examinations SET info = ?, applied = ? WHERE id = ?", info, applied, now.id)
            self._workspace.objects.note_frames(made_from.pictures, baseline.examination)

    def note_not_applied(self, examination: int, problems: list[str]) -> None:
        self._database.rows("UPDATE examinations SET not_applied = ? WHERE id = ?", json.dumps(problems), examination)

    def frames_held(self, examination: int, marked: set[int]) -> set[int]:
        """Those of the marked frames of which its baseline has a picture by now."""
        query = "SELECT json_extract(value, '$.frame') FROM examinations, json_each(applied) WHERE examinations.id = ?"
        return marked and marked & {frame for (frame,) in self._database.rows(query, examination)}

    def pictures(self, examination: int, marked: set[int]) -> dict[int, KeyFrame]:
        held = self.frames_held(examination, marked)
        key_frames = self.load(examination).key_frames if held else {}
        return {number: key_frames[number] for number in held & key_frames.keys()}

    def applied(self, patient: int) -> dict[int, list[Mark]]:
        """The marks that each of a patient's baselines holds."""
        rows = self._database.rows(
            "SELECT id, applied FROM examinations WHERE patient = ? AND applied != '[]'", patient
        )
        return {examination: MARKS.validate_json(marks) for examination, marks in rows}

    def _store_refitted(self, examination: int, baseline: Baseline, version: tuple[int, int]) -> Baseline:
        """Unless a job has replaced the file meanwhile, or a correction has taken it away."""
        path = self.path(examination)
        with _staged(baseline, path.parent) as staged:
            sha256 = sha256_of(staged)
            with self._database.transaction():
                now = self._workspace.examinations.find(examination)
                if not (now and now.indexed and file_version(path) == version):
                    return baseline
                staged.replace(path)
        return replace(baseline, sha256=sha256)


@contextmanager
def _staged(baseline: Baseline, folder: Path) -> Iterator[Path]:
    with scratch_path(folder) as staged:
        baseline.save(staged)
        yield staged
