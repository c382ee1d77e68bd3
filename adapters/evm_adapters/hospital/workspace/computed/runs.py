"""An examination's runs of re-targeting. One that has been reviewed, sent or shown live stands beside the next."""

import shutil
import sqlite3
import uuid
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from evm_adapters.audit import Audit
from evm_adapters.hospital.workspace.computed.history import History, Inputs, Sought
from evm_adapters.hospital.workspace.computed.outbox import Outbox
from evm_adapters.hospital.workspace.computed.overlay import Overlay, overlay_of
from evm_adapters.hospital.workspace.computed.reports import Reports, StoredReport
from evm_adapters.hospital.workspace.computed.run_files import read_best_frames, write_run
from evm_adapters.hospital.workspace.record.examinations import Examinations
from evm_adapters.hospital.workspace.record.patient_record import PatientRecord, Records
from evm_adapters.hospital.workspace.record.stored import StoredExamination
from evm_adapters.hospital.workspace.record.verdicts import Verdicts
from evm_adapters.hospital.workspace.store.database import Database
from evm_adapters.hospital.workspace.store.files import Files
from evm_adapters.hospital.workspace.store.queue import Jobs
from evm_platform.base.errors import EvmError
from evm_platform.baseline.key_frames import KeyFrame
from evm_platform.pipeline.retarget.results import Result, Run

MORE_PICTURES = "More pictures have arrived since this run."
MORE_SITES = "The patient has open sites that this run did not look for."
OTHER_VIEWS = "The sites' earlier marks or verdicts have changed since this run."

_WITHOUT_DETAILS: dict[str, Any] = {"sites": {"__all__": {"details"}}, "extents": True}
"""They are laid over it from the record, so a copy would only outlive a correction."""


@dataclass(frozen=True)
class StoredRun:
    id: int
    examination: int
    live: bool
    inputs: Inputs
    folder: Path
    found: Result
    """As the run left it."""
    outdated: str
    """Why a further run might find something else; empty if it would not."""
    record: PatientRecord = field(compare=False, repr=False)

    @cached_property
    def overlay(self) -> Overlay:
        stored, frames = self.record.examination(self.examination), self.found.examination.frames
        return overlay_of(self.record, stored, self.inputs.listed, frames, self.found.sites, self.id)

    @cached_property
    def result(self) -> Result:
        """In agreement with the record."""
        return self.overlay.over(self.found)

    @property
    def looked_for(self) -> set[str]:
        """The UIDs of the sites that had views, or of those to which they have been joined since."""
        return {self.record.kept[uid].uid for uid in self.inputs.looked_for if uid in self.record.kept}

    def why_outdated(self, sought: Sought) -> str:
        if any(each.damaged and each.id in self.inputs.numberings for each in self.record.examinations):
            return self.outdated
        if sought.examination.indexed_clips > len(self.found.examination.clips):
            return MORE_PICTURES
        if set(sought.inputs.looked_for) - set(self.inputs.looked_for):
            return MORE_SITES
        return "" if sought.inputs.digest == self.inputs.digest else OTHER_VIEWS


def is_sound(record: PatientRecord, stored: StoredExamination, inputs: Inputs) -> bool:
    """Whether all that a run rests on is still this patient's, is earlier, and has the same frames."""
    usable = {each.id: each.numbering for each in (*record.before(stored), stored)}
    return inputs.numberings.items() <= usable.items() and set(inputs.listed) <= record.kept.keys()


@dataclass(frozen=True)
class Runs:
    database: Database
    audit: Audit
    jobs: Jobs
    files: Files
    examinations: Examinations
    verdicts: Verdicts
    records: Records
    history: History
    reports: Reports
    outbox: Outbox

    def all(self, examination: int) -> list[StoredRun]:
        """Oldest first."""
        return self._of_examination(examination, "ORDER BY id")

    def get(self, examination: int) -> StoredRun | None:
        """The current one."""
        return next(iter(self._of_examination(examination, "ORDER BY id DESC LIMIT 1")), None)

    def current(self, record: PatientRecord) -> dict[int, StoredRun]:
        """By examination."""
        rows = self.database.rows(
            """SELECT * FROM runs WHERE id IN (SELECT max(runs.id) FROM examinations
            JOIN runs ON examination = examinations.id WHERE patient = ? GROUP BY examination)""",
            record.patient,
        )
        return {row["examination"]: self._stored(row, record) for row in rows}

    def unsound(self, record: PatientRecord, stored: StoredExamination) -> list[int]:
        rows = self.database.rows("SELECT id, inputs FROM runs WHERE examination = ?", stored.id)
        return [run for run, inputs in rows if not is_sound(record, stored, Inputs.model_validate_json(inputs))]

    def patients_to_look_at_again(self) -> set[int]:
        """Those with a run that lacks pictures or sites, and whose pictures are still here."""
        rows = self.database.rows(
            """SELECT patient FROM runs JOIN examinations ON examinations.id = examination
            WHERE outdated != '' AND outdated IN (?, ?)
            AND NOT EXISTS (SELECT 1 FROM objects WHERE examination = runs.examination AND file ISNULL)""",
            *(MORE_PICTURES, MORE_SITES),
        )
        return {patient for (patient,) in rows}

    def request(self, examination: int, by: str) -> None:
        """Queue a further run, for the sites as they are now."""
        with self.database.transaction():
            self.examinations.paths(examination)
            if not self.history.before(examination).sources:
                raise EvmError("No earlier examination of this patient has a view of an open site. Mark one first.")
            self.examinations.update(examination, look_again=True)
            self.audit.record(by, "asked to retarget", examination)
            self.jobs.request(examination, "retarget")

    def is_due(self, sought: Sought, run: StoredRun | None, reports: list[StoredReport]) -> bool:
        stored = sought.examination
        if not stored.searchable:
            return False
        if run is None or stored.look_again:
            return bool(sought.sources)
        if not run.why_outdated(sought) or _is_reviewed(run, reports):
            return False
        # Nobody watches the node, so there a report that has been sent gets its successor unasked.
        is_sent = _is_sent(run, reports) or any(job.kind == "send" for job in stored.jobs)
        return not is_sent or (self.outbox.is_automatic(stored) and bool(sought.sources))

    def add(self, examination: int, run: Run, inputs: Inputs, by: str, *, live: bool = False) -> None:
        """A run that a correction has overtaken is not kept."""
        folder = self.files.of(examination) / "runs" / uuid.uuid4().hex
        try:
            write_run(run, folder)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        with self.database.transaction():
            if not is_sound(*self.records.with_examination(examination), inputs):
                self.files.discard(folder)
                return
            self.drop_unless_it_stands(examination)
            self.database.change("UPDATE runs SET outdated = '' WHERE examination = ?", examination)
            kept = {"folder": f"runs/{folder.name}", "result": run.result.model_dump_json(exclude=_WITHOUT_DETAILS)}
            self.database.insert("runs", examination=examination, live=live, inputs=inputs.model_dump_json(), **kept)
            self.examinations.update(examination, look_again=False)
            used = run.result.model_dump(mode="json", include={"evm_version", "method", "plugins", "baseline_sha256"})
            earlier = sorted(inputs.numberings.keys() - {examination})
            self.audit.record(by, "retargeted", examination, earlier=earlier, **used)

    def drop_unless_it_stands(self, examination: int) -> None:
        run, reports = self.get(examination), self.reports.all(examination)
        if run and not (_is_reviewed(run, reports) or _is_sent(run, reports)):
            self.reports.drop_drafts(examination)
            self.delete(run.id)

    def delete(self, run: int) -> None:
        self.database.change("DELETE FROM runs WHERE id = ?", run)

    def note_outdated(self, run: StoredRun, outdated: str) -> None:
        if outdated != run.outdated:
            self.database.change("UPDATE runs SET outdated = ? WHERE id = ?", outdated, run.id)

    def note_inputs(self, run: StoredRun, inputs: Inputs) -> None:
        self.database.change("UPDATE runs SET inputs = ? WHERE id = ?", inputs.model_dump_json(), run.id)

    def best_frames(self, stored: StoredRun) -> dict[int, KeyFrame]:
        """The field of each visit's best frame, and of each candidate frame, by frame number."""
        decided = {
            each.moment.number: self.verdicts.picture(each) for each in stored.record.verdicts[stored.examination]
        }
        return decided | read_best_frames(stored.folder)

    def _of_examination(self, examination: int, choice: str) -> list[StoredRun]:
        with self.database.snapshot():
            if not (rows := self.database.rows(f"SELECT * FROM runs WHERE examination = ? {choice}", examination)):
                return []
            record, _ = self.records.with_examination(examination)
        return [self._stored(row, record) for row in rows]

    def _stored(self, row: sqlite3.Row, record: PatientRecord) -> StoredRun:
        return StoredRun(
            **{column: row[column] for column in ("id", "examination", "live", "outdated")},
            inputs=Inputs.model_validate_json(row["inputs"]),
            folder=self.files.of(row["examination"]) / row["folder"],
            found=Result.model_validate_json(row["result"]),
            record=record,
        )


def _is_reviewed(run: StoredRun, reports: list[StoredReport]) -> bool:
    return run.live or any(report.signature for report in reports) or bool(run.record.verdicts[run.examination])


def _is_sent(run: StoredRun, reports: list[StoredReport]) -> bool:
    """Or a report of it waits to be, as someone has seen it."""
    return any(report.run == run.id and (report.deliveries or report.waits) for report in reports)
