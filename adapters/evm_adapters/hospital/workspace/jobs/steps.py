"""What each kind of job does. A step may be cut off anywhere and run again: it then does only what is left."""

import shutil
from collections.abc import Callable
from pathlib import Path

from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.jobs.learning import index, mark
from evm_adapters.hospital.workspace.jobs.reporting import write_draft
from evm_adapters.hospital.workspace.jobs.sending import send, withdraw
from evm_adapters.hospital.workspace.store.queue import WORKER, Job, Kind
from evm_platform import api
from evm_platform.base.progress import Progress


def retarget(workspace: Workspace, job: Job, progress: Progress) -> None:
    number, runs = job.examination, workspace.runs
    with workspace.database.transaction():
        sought = workspace.history.before(number)
        due = runs.is_due(sought, runs.current(sought.record).get(number), workspace.reports.all(number))
        if due and not sought.sources:
            runs.drop_unless_it_stands(number)
    if due and (sought_baseline := workspace.history.baseline(sought, progress)):
        examination = workspace.examinations.open(number)
        examination.identity = sought.examination.identity
        run = api.retarget(sought_baseline.baseline, examination, host=workspace.host, progress=progress)
        runs.add(number, run, sought_baseline.inputs, WORKER)
    _keep_only(workspace.files.of(number) / "runs", [each.folder for each in runs.all(number)])


def report(workspace: Workspace, job: Job, progress: Progress) -> None:
    number, reports = job.examination, workspace.reports
    if not reports.current(number) and (subject := workspace.reconciliation.subject(number)):
        write_draft(workspace, subject, progress)
    # A correction may be handing signed reports over to this examination, and does that within one transaction.
    with workspace.database.transaction():
        _keep_only(workspace.files.of(number) / "reports", [each.folder for each in reports.kept(number)])


STEPS: dict[Kind, Callable[[Workspace, Job, Progress], None]] = {
    "index": index,
    "mark": mark,
    "retarget": retarget,
    "report": report,
    "send": send,
    "withdraw": withdraw,
}


def _keep_only(parent: Path, folders: list[Path]) -> None:
    """Clears away what a job left that was cut off."""
    for entry in parent.glob("*"):
        if entry not in folders:
            shutil.rmtree(entry, ignore_errors=True)
