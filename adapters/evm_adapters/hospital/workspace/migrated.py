"""What follows the last migration, once the tables are those that today's classes read."""

import json
from contextlib import suppress

from evm_adapters.hospital.workspace.computed.baselines import marks_digest
from evm_adapters.hospital.workspace.computed.history import Sought, each_sought
from evm_adapters.hospital.workspace.computed.reports import StoredReport
from evm_adapters.hospital.workspace.computed.runs import StoredRun
from evm_adapters.hospital.workspace.computed.subjects import Subject, subject_of
from evm_adapters.hospital.workspace.corrections.consequences import Consequences
from evm_adapters.hospital.workspace.parts import Parts
from evm_adapters.hospital.workspace.record.marks import in_use
from evm_adapters.hospital.workspace.record.sites import Place
from evm_adapters.hospital.workspace.store.database import UP_TO_DATE

BY = "workspace"


def finish_migration(parts: Parts, new_format: int) -> None:
    """Entries that point to another patient's site get one of their own. What is `UP_TO_DATE` gets its hash."""
    patients = parts.patients.all()
    Consequences(parts, BY).follow(patients)
    for patient in patients:
        record, applied = parts.records.get(patient), parts.baselines.applied(patient)
        runs = parts.runs.current(record)
        for sought in each_sought(record, applied):
            number = sought.examination.id
            _hash(parts, sought, runs.get(number), applied.get(number, []))
        parts.reconciliation.reconcile(patient)
    parts.audit.record(BY, "migrated", format=new_format)


def _hash(parts: Parts, sought: Sought, run: StoredRun | None, applied: list[Place]) -> None:
    stored = sought.examination
    attestations = sought.record.attestations[stored.id]
    if set(applied) == {each.place for each in in_use(attestations)}:
        parts.baselines.note_marked(stored.id, marks_digest(stored, attestations), stored.not_applied)
    if run and run.inputs.digest == UP_TO_DATE:
        parts.runs.note_inputs(run, run.inputs.model_copy(update={"digest": sought.inputs.digest}))
    if (subject := subject_of(sought, run, applied)) is None:
        return
    if stored.rejected_report == UP_TO_DATE:
        parts.examinations.update(stored.id, rejected_report=subject.inputs)
    for report in parts.reports.all(stored.id):
        # A draft is written again, so that whoever signs it has read what today's release prints.
        if report.inputs == UP_TO_DATE and report.stands and _agrees(report, subject):
            parts.reports.update(report.id, inputs=subject.inputs)


def _agrees(report: StoredReport, subject: Subject) -> bool:
    """An earlier release may have printed an old name, or left a finding out."""
    wanted = [(site.name, len(site.details)) for site in subject.overlay.sites]
    wanted += [(site.name, len(site.details)) for site in subject.overlay.new_sites]
    with suppress(OSError, ValueError):
        result = json.loads((report.folder / "result.json").read_bytes())
        printed = [
            (site["name"], len(site.get("details", []))) for site in result["sites"] + result.get("new_sites", [])
        ]
        return sorted(printed) == sorted(wanted)
    return False
