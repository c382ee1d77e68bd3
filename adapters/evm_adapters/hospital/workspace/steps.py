"""What each kind of job does. A step may be cut off anywhere and run again: it then does only what is left."""

import shutil
import uuid
from collections.abc import Callable
from pathlib import Path

from evm_adapters.dicom.objects import REPORT_FILE
from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.jobs import WORKER, Job, Kind
from evm_adapters.hospital.workspace.learning import index, mark
from evm_adapters.hospital.workspace.runs import StoredRun
from evm_adapters.hospital.workspace.sending import send, withdraw
from evm_adapters.pacs.files import read_header
from evm_platform import api
from evm_platform.base.files import flush
from evm_platform.base.progress import Progress
from evm_platform.pipeline.reporting import STANDARD_REPORTERS, write_reports
from evm_platform.pipeline.retarget.reporter import Reporter
from evm_platform.registry.plugin import Spec, create


def retarget(workspace: Workspace, job: Job, progress: Progress) -> None:
    number = job.examination
    with workspace.database.transaction():
        sought = workspace.history.before(workspace.examinations.get(number))
        due = workspace.runs.is_due(sought)
        if due and not sought.sources:
            workspace.runs.drop_unless_it_stands(sought.examination)
    if due and (sought_baseline := workspace.history.baseline(sought, progress)):
        examination = workspace.examinations.open(number)
        examination.identity = sought.examination.identity
        run = api.retarget(sought_baseline.baseline, examination, host=workspace.host, progress=progress)
        workspace.runs.add(number, run, sought_baseline.inputs, WORKER)
    _keep_only(workspace.examinations.folder(number) / "runs", [each.folder for each in workspace.runs.all(number)])


def report(workspace: Workspace, job: Job, progress: Progress) -> None:
    number, reports = job.examination, workspace.reports
    if run := workspace.runs.get(number):
        predecessor = reports.last_offered(number)
        if predecessor and predecessor.inputs == reports.inputs(run):
            reports.drop_drafts(number)
        elif not reports.current(number):
            _write_report(workspace, run, progress)
    _keep_only(workspace.examinations.folder(number) / "reports", [each.folder for each in reports.all(number)])


STEPS: dict[Kind, Callable[[Workspace, Job, Progress], None]] = {
    "index": index,
    "mark": mark,
    "retarget": retarget,
    "report": report,
    "send": send,
    "withdraw": withdraw,
}


def _write_report(workspace: Workspace, run: StoredRun, progress: Progress) -> None:
    number, reports, node = run.examination, workspace.reports, workspace.configuration.node
    stored, inputs = workspace.examinations.get(number), reports.inputs(run)
    predecessor, last = reports.last_offered(number), next(reversed(reports.all(number)), None)
    dicom = {
        "name": "dicom",
        "predecessor": predecessor and predecessor.folder / REPORT_FILE,
        "reuse": last and last.folder,
        "edition": stored.edition,
    }
    specs: list[Spec] = [dicom if name == "dicom" else name for name in STANDARD_REPORTERS]
    folder = workspace.examinations.folder(number) / "reports" / uuid.uuid4().hex
    write_reports(workspace.runs.load(run), folder, [create(workspace.host, Reporter, s) for s in specs], progress)
    flush(*folder.iterdir(), folder, *folder.parents[:2])
    uid, replaced = str(read_header(folder / REPORT_FILE).SOPInstanceUID), predecessor.uid if predecessor else None
    with workspace.database.transaction():
        # Whatever has changed it meanwhile has asked for this job again.
        if (now := workspace.runs.get(number)) is None or reports.inputs(now) != inputs:
            return
        reports.add(run, uid, replaced, inputs, folder)
        workspace.audit.record(WORKER, "reported", number, uid=uid, predecessor=replaced)
        if workspace.outbox.is_automatic(stored) and inputs != stored.rejected_report:
            # A reviewer gives several verdicts in a row, and the PACS should get one report for them all.
            workspace.jobs.request(number, "send", node.quiet_seconds if predecessor else 0, node.send_to)


def _keep_only(parent: Path, folders: list[Path]) -> None:
    """Clears away what a job left that was cut off."""
    for entry in parent.glob("*"):
        if entry not in folders:
            shutil.rmtree(entry, ignore_errors=True)
