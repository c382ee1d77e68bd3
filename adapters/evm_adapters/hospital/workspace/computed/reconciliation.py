"""Compares a patient's record with what has been computed from it, and queues what is lacking."""

from collections import Counter
from dataclasses import dataclass

from evm_adapters.configuration import Configuration
from evm_adapters.hospital.workspace.computed.baselines import Baselines, file_version, marking_inputs
from evm_adapters.hospital.workspace.computed.history import History, Sought, each_sought
from evm_adapters.hospital.workspace.computed.reports import Reports, StoredReport, predecessors
from evm_adapters.hospital.workspace.computed.runs import Runs, StoredRun
from evm_adapters.hospital.workspace.computed.standings import Outcome, Standing, Standings
from evm_adapters.hospital.workspace.computed.subjects import Subject, subject_of
from evm_adapters.hospital.workspace.record.patient_record import PatientRecord, Records
from evm_adapters.hospital.workspace.record.patients import Patients
from evm_adapters.hospital.workspace.record.stored import StoredExamination
from evm_adapters.hospital.workspace.record.surveillance import lapsed, outstanding
from evm_adapters.hospital.workspace.store.database import Database, digest
from evm_adapters.hospital.workspace.store.queue import Jobs
from evm_adapters.reporters.common import verdicts
from evm_adapters.reporters.common.missing_fonts import has_new_font


@dataclass(frozen=True)
class Reconciliation:
    configuration: Configuration
    database: Database
    jobs: Jobs
    patients: Patients
    records: Records
    baselines: Baselines
    history: History
    runs: Runs
    reports: Reports
    standings: Standings

    def reconcile(self, patient: int) -> None:
        """It ends every transaction that has changed the patient's record."""
        record, applied = self.records.get(patient), self.baselines.applied(patient)
        runs = self.runs.current(record)
        kept = self.reports.kept_by_examination([each.id for each in record.examinations])
        for sought in each_sought(record, applied):
            stored, run = sought.examination, runs.get(sought.examination.id)
            reports = [each for each in kept[stored.id] if not each.withdrawn]
            subject = subject_of(sought, run, applied.get(stored.id, []))
            self._baseline(record, stored)
            outcome = self._run(sought, run, reports)
            self._report(stored, subject, reports)
            sites = len({each.uid for each in record.attestations[stored.id]})
            lacks_pictures = subject is not None and subject.lacks_pictures
            self.standings.store(stored.id, Standing(sites=sites, run=outcome, lacks_pictures=lacks_pictures))
        earliest = next((each.due.isoformat() for each in outstanding(record)), None)
        self.patients.note_due(patient, earliest or ("" if lapsed(record) else None))

    def subject(self, examination: int) -> Subject | None:
        with self.database.snapshot():
            sought = self.history.before(examination)
            applied = self.baselines.applied(sought.record.patient).get(examination, [])
            return subject_of(sought, self.runs.current(sought.record).get(examination), applied)

    @property
    def atlas(self) -> str:
        """It changes when the atlas does."""
        path = self.configuration.workstation.atlas
        return repr(file_version(path)) if path else ""

    def _baseline(self, record: PatientRecord, stored: StoredExamination) -> None:
        if stored.damaged:
            self.jobs.ensure(stored.id, "index", "damaged")
        self.jobs.ensure(stored.id, "mark", marking_inputs(stored, record.attestations[stored.id]))

    def _run(self, sought: Sought, run: StoredRun | None, reports: list[StoredReport]) -> Outcome | None:
        stored = sought.examination
        is_due = self.runs.is_due(sought, run, reports)
        self.jobs.ensure(stored.id, "retarget", digest(sought.inputs, stored.indexed_clips) if is_due else None)
        if run is None:
            return None
        self.runs.note_outdated(run, outdated := run.why_outdated(sought))
        return _outcome(run, outdated)

    def _report(self, stored: StoredExamination, subject: Subject | None, reports: list[StoredReport]) -> None:
        current = subject and self._current(subject, reports)
        for report in reports:
            if report.up_to_date != (report is current):
                self.reports.update(report.id, up_to_date=report is current)
        if current and current.stands and not all(each.stands for each in reports):
            self.reports.drop_drafts(stored.id)
        inputs = None
        if subject and not current:
            replaced = [each.uid for each in predecessors(reports)]
            inputs = digest(subject.inputs, subject.run_id, replaced, stored.damaged, self.atlas)
        self.jobs.ensure(stored.id, "report", inputs)

    def _current(self, subject: Subject, reports: list[StoredReport]) -> StoredReport | None:
        """A signature outlasts a further run with the same result. A draft must be what would be written now."""
        run, standing = subject.run_id, next(iter(predecessors(reports)), None)
        if standing and standing.inputs == subject.inputs and (standing.signature or standing.run == run):
            return standing
        if not reports or (draft := reports[-1]).stands:
            return None
        follows = draft.predecessor_uid == (standing and standing.uid)
        same_votes = not subject.clips or draft.atlas == self.atlas
        is_same = (draft.inputs, draft.run) == (subject.inputs, run)
        return draft if is_same and follows and same_votes and not has_new_font(draft.folder) else None


def _outcome(run: StoredRun, outdated: str) -> Outcome:
    sites = run.overlay.sites
    results = [verdicts.of_result(site, looked_for=True) for site in sites if site.findings or site.marks]
    visits = [[(visit.first_frame, visit.accepted, visit.x, visit.y) for visit in site.visits] for site in sites]
    return Outcome(
        id=run.id,
        outdated=outdated,
        sites=len(sites),
        seen=sum(result.seen_again for result in results),
        unconfirmed=Counter(result.title for result in results if not result.seen_again),
        undecided=sum(visit.accepted is None for site in sites for visit in site.visits),
        verdicts=digest(visits, [(site.name, site.marks) for site in sites]),
    )
