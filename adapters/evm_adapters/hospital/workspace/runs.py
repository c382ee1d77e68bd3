"""An examination's runs of re-targeting. One that has been reviewed, sent or shown live stands beside the next."""

import shutil
import sqlite3
import uuid
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from evm_adapters.hospital.workspace.examinations import StoredExamination
from evm_adapters.hospital.workspace.expired import expired_examination
from evm_adapters.hospital.workspace.history import Inputs, Sought
from evm_adapters.hospital.workspace.part import Part
from evm_adapters.hospital.workspace.run_files import read_best_frames, read_frames, read_run_baseline, write_run
from evm_platform.base.errors import EvmError
from evm_platform.baseline.key_frames import KeyFrame
from evm_platform.baseline.model import Baseline
from evm_platform.examination.clips import Examination, ExaminationInfo
from evm_platform.examination.identity import Identity
from evm_platform.pipeline.retarget.results import Result, Run

MORE_PICTURES = "More pictures have arrived since this run."
MORE_SITES = "The patient has open sites that this run did not look for."
OTHER_VIEWS = "The sites' earlier marks, verdicts or names have changed since this run."


@dataclass(frozen=True)
class StoredRun:
    id: int
    examination: int
    live: bool
    inputs: Inputs
    folder: Path
    result: Result
    """With the verdicts."""
    outdated: str
    """Why a further run might find something else; empty if it would not."""


class Runs(Part):
    def all(self, examination: int) -> list[StoredRun]:
        """Oldest first."""
        rows = self._database.rows("SELECT * FROM runs WHERE examination = ? ORDER BY id", examination)
        return [self._stored(row) for row in rows]

    def get(self, examination: int) -> StoredRun | None:
        """The current one."""
        row = self._database.row("SELECT * FROM runs WHERE examination = ? ORDER BY id DESC LIMIT 1", examination)
        return self._stored(row) if row else None

    def request(self, examination: int, by: str) -> None:
        """Queue a further run, for the sites as they are now."""
        with self._database.transaction():
            stored = self._workspace.examinations.get(examination)
            self._workspace.objects.paths(examination)
            if not self._workspace.history.before(stored).sources:
                raise EvmError("No earlier examination of this patient has a view of an open site. Mark one first.")
            self._database.rows("UPDATE examinations SET look_again = TRUE WHERE id = ?", examination)
            self._audit.record(by, "asked to retarget", examination)
            self._jobs.request(examination, "retarget")

    def refresh(self, patient: int) -> None:
        """After any change to a record: note which runs are out of date, and queue those that need no asking."""
        with self._database.transaction():
            if self._workspace.sites.all(patient):
                for sought in self._workspace.history.of_patient(patient):
                    if self.is_due(sought):
                        self._jobs.request(sought.examination.id, "retarget")

    def is_due(self, sought: Sought) -> bool:
        """Also notes whether the current run is out of date."""
        stored, run = sought.examination, self.get(sought.examination.id)
        outdated = run and self._note_outdated(run, sought)
        if not stored.searchable:
            return False
        if run is None or stored.look_again:
            return bool(sought.sources)
        if not outdated or run.live or self._is_reviewed(stored.id):
            return False
        # Nobody watches the node, so there a report that has been sent gets its successor unasked.
        return not self._is_sent(run, stored) or (self._workspace.outbox.is_automatic(stored) and bool(sought.sources))

    def add(self, examination: int, run: Run, inputs: Inputs, by: str, *, live: bool = False) -> None:
        """A run that a correction has overtaken is not kept."""
        folder = self._workspace.examinations.folder(examination) / "runs" / uuid.uuid4().hex
        try:
            write_run(run, folder)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        with self._database.transaction():
            stored = self._workspace.examinations.get(examination)
            if not self.is_sound(stored, inputs):
                self._workspace.trash.add(folder)
                return
            self.drop_unless_it_stands(stored)
            kept = {"folder": f"runs/{folder.name}", "result": run.result.model_dump_json()}
            self._database.insert("runs", examination=examination, live=live, inputs=inputs.model_dump_json(), **kept)
            self._database.rows("UPDATE runs SET outdated = '' WHERE examination = ?", examination)
            self._database.rows("UPDATE examinations SET look_again = FALSE WHERE id = ?", examination)
            self.is_due(self._workspace.history.before(self._workspace.examinations.get(examination)))
            used = run.result.model_dump(mode="json", include={"evm_version", "method", "plugins", "baseline_sha256"})
            earlier = sorted(inputs.numberings.keys() - {examination})
            self._audit.record(by, "retargeted", examination, earlier=earlier, **used)
            self._jobs.request(examination, "report")

    def drop_unless_it_stands(self, stored: StoredExamination) -> None:
        run = self.get(stored.id)
        if run and not (run.live or self._is_reviewed(stored.id) or self._workspace.outbox.has_offered(run.id)):
            self._database.rows("DELETE FROM runs WHERE id = ?", run.id)
            self._jobs.request(stored.id, "report")

    def is_sound(self, stored: StoredExamination, inputs: Inputs) -> bool:
        """Whether all that a run rests on is still this patient's, is earlier, and has the same frames."""
        for number, numbering in inputs.numberings.items():
            used = self._workspace.examinations.find(number)
            if used is None or (used.patient, used.numbering) != (stored.patient, numbering):
                return False
            if used.order > stored.order:
                return False
        return set(inputs.listed) <= {site.uid for site in self._workspace.sites.all(stored.patient)}

    def load(self, stored: StoredRun) -> Run:
        """The whole run, as reporters take it. It cites only DICOM objects that are filed under its own patient."""
        examinations = self._workspace.examinations
        own = examinations.get(stored.examination)
        citable = self._workspace.outbox.citable(own)
        info = _citing(citable, examinations.as_people_know_it(own, stored.result.examination))
        whole = expired_examination(info) if own.expired and not own.held else examinations.open(own.id)
        examination = Examination(whole.clips[: len(info.clips)], whole.location)
        examination.info = info
        baseline = _baseline_citing(citable, read_run_baseline(stored.folder, self._workspace.host))
        baseline = _dated(self.earlier_dates(stored), baseline)
        patient_id = own.identity.patient and own.identity.patient.id
        facts = {"patient_id": patient_id, "examination": info, "baseline": baseline.reported.examination}
        result, frames = stored.result.model_copy(update=facts), read_frames(stored.folder)
        pictures = self._workspace.baselines.pictures(own.id, result.marked_frames) | self.best_frames(stored)
        return Run(result, own.identity, baseline, examination, frames, pictures)

    def earlier_dates(self, stored: StoredRun) -> dict[str, str]:
        """Of the examinations that gave it views, by their location. A date may have been corrected since the run."""
        earlier = map(self._workspace.examinations.find, sorted(stored.inputs.numberings.keys() - {stored.examination}))
        return {each.location: each.date for each in earlier if each}

    def best_frames(self, stored: StoredRun) -> dict[int, KeyFrame]:
        """The field of each visit's best frame, and of each candidate frame, by frame number."""
        verdicts = self._workspace.verdicts
        decided = {each.moment.number: verdicts.picture(each) for each in verdicts.get(stored.examination)}
        return decided | read_best_frames(stored.folder)

    def _note_outdated(self, run: StoredRun, sought: Sought) -> str:
        now, outdated = sought.inputs, ""
        if self._workspace.objects.count_indexed(run.examination) > len(run.result.examination.clips):
            outdated = MORE_PICTURES
        elif set(now.looked_for) - set(run.inputs.looked_for):
            outdated = MORE_SITES
        elif now.digest != run.inputs.digest:
            outdated = OTHER_VIEWS
        if outdated != run.outdated:
            self._database.rows("UPDATE runs SET outdated = ? WHERE id = ?", outdated, run.id)
        return outdated

    def _is_reviewed(self, examination: int) -> bool:
        signed = any(report.signature for report in self._workspace.reports.all(examination))
        return signed or bool(self._workspace.verdicts.get(examination))

    def _is_sent(self, run: StoredRun, stored: StoredExamination) -> bool:
        """Or waits to be, as someone has seen it."""
        return self._workspace.outbox.has_offered(run.id) or any(job.kind == "send" for job in stored.jobs)

    def _stored(self, row: sqlite3.Row) -> StoredRun:
        workspace, number = self._workspace, row["examination"]
        decided = workspace.verdicts.laid_over(number, row["id"], Result.model_validate_json(row["result"]))
        marked = workspace.marks.laid_over(number, decided)
        parsed = {
            "inputs": Inputs.model_validate_json(row["inputs"]),
            "folder": workspace.examinations.folder(number) / row["folder"],
            "result": workspace.details.laid_over(number, marked),
        }
        return StoredRun(**{**row, **parsed})


def _citing(uids: Collection[str], info: ExaminationInfo) -> ExaminationInfo:
    """Any other object counts as plain video: it is wrapped anew or, as an earlier picture, not cited."""
    clips = [
        clip if clip.dicom and clip.dicom.sop_instance_uid in uids else clip.model_copy(update={"dicom": None})
        for clip in info.clips
    ]
    return info.model_copy(update={"clips": clips})


def _dated(dates: Mapping[str, str], baseline: Baseline) -> Baseline:
    def dated(identity: Identity, info: ExaminationInfo) -> Identity:
        if identity.study is None or info.location not in dates:
            return identity
        return identity.model_copy(update={"study": identity.study.model_copy(update={"date": dates[info.location]})})

    history = [
        past.model_copy(update={"identity": dated(past.identity, past.examination)}) for past in baseline.history
    ]
    return replace(baseline, identity=dated(baseline.identity, baseline.examination), history=history)


def _baseline_citing(uids: Collection[str], baseline: Baseline) -> Baseline:
    original = baseline.original and _baseline_citing(uids, baseline.original)
    return replace(baseline, examination=_citing(uids, baseline.examination), original=original)
