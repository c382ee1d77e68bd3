"""What each kind of job does. A step may be cut off anywhere and run again: it then does only what is left."""

import shutil
import uuid
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from evm_adapters.dicom.marks import marked_instances, read_marks_report
from evm_adapters.dicom.objects import REPORT_FILE, dicom_files, product_version
from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.jobs import Job, Kind
from evm_adapters.hospital.workspace.runs import digest, run_inputs
from evm_adapters.pacs import connect
from evm_adapters.pacs.files import read_header
from evm_adapters.pacs.results import check_sendable, send_results
from evm_platform import api
from evm_platform.base.errors import EvmError
from evm_platform.base.files import flush
from evm_platform.base.progress import Progress
from evm_platform.baseline.model import Baseline
from evm_platform.pipeline.mark.marking import apply_marks
from evm_platform.pipeline.reporting import STANDARD_REPORTERS, write_reports
from evm_platform.pipeline.retarget.reporter import Reporter
from evm_platform.registry.plugin import Spec, create
from evm_platform.stages.method import load_method, plugins_of

WORKER = "worker"


def index(workspace: Workspace, job: Job, progress: Progress) -> None:
    number = job.examination
    workspace.objects.place_pictures(number)
    examination, known = workspace.examinations.open(number), workspace.examinations.info(number)
    old = workspace.baselines.load(number) if known else None
    # The database says what is done: after a crash, the baseline's file may be ahead of it.
    grown = known is None or len(known.clips) != len(examination.clips)
    if old and grown:
        # More frames make other clusters, which the reviewer has not seen.
        workspace.baselines.forget_review(number)
    verdicts = sorted(workspace.baselines.overrulings(number).items())
    settings = {
        "quality.accept": [cluster for cluster, informative in verdicts if informative],
        "quality.reject": [cluster for cluster, informative in verdicts if not informative],
    }
    method = load_method(workspace.host, old.method if old and not grown else workspace.configuration.method, settings)
    if old is None or grown or method.recipe() != old.method.recipe():
        baseline = api.index(examination, method=method, host=workspace.host, progress=progress)
        # Whoever loads the baseline before the mark job has run must still find its sites.
        if old and old.sites:
            baseline = _marked(workspace, number, baseline, progress)
        used = {"method": method.name, "plugins": [each.model_dump() for each in plugins_of(method)]}
        workspace.audit.record(WORKER, "indexed", number, evm_version=product_version(), **used)
        workspace.baselines.save(number, baseline)
    workspace.jobs.request(number, "mark")
    workspace.runs.bring_up_to_date(number)


def mark(workspace: Workspace, job: Job, progress: Progress) -> None:
    number = job.examination
    old = workspace.baselines.load(number)
    _read_marks_reports(workspace, number, old)
    if old.sites or workspace.marks.with_visits(number) or old.identity != workspace.examinations.get(number).identity:
        new = _marked(workspace, number, old, progress)
        if (new.sites, new.identity) != (old.sites, old.identity):
            workspace.baselines.drop_links(number)
            workspace.baselines.save(number, new)
            workspace.audit.record(WORKER, "found the sites' views", number, sites=len(new.sites))
    for later in workspace.examinations.later(number):
        workspace.runs.bring_up_to_date(later)


def retarget(workspace: Workspace, job: Job, progress: Progress) -> None:
    number = job.examination
    if (earlier := workspace.examinations.earlier(number)) is None:
        return
    if any(each.state == "failed" and each.kind in ("index", "mark") for each in earlier.jobs):
        raise EvmError(f"The earlier examination, {earlier.id}, could not be indexed or marked. Cure that first.")
    baseline = workspace.baselines.to_retarget(earlier.id)
    examination, last = workspace.examinations.open(number), workspace.runs.get(number)
    if last is None or last.inputs != run_inputs(earlier.id, baseline, len(examination.clips)):
        run = api.retarget(baseline, examination, host=workspace.host, progress=progress)
        workspace.runs.add(number, earlier.id, run, WORKER)
    kept = workspace.runs.get(number)
    _keep_only(workspace.examinations.folder(number) / "runs", [kept.folder] if kept else [])


def report(workspace: Workspace, job: Job, progress: Progress) -> None:
    number, node = job.examination, workspace.configuration.node
    if (run := workspace.runs.get(number)) is None:
        return
    stored, reports = workspace.examinations.get(number), workspace.reports.all(number)
    predecessor = next((each for each in reversed(reports) if each.destination), None)
    inputs = digest(run.inputs, *(part.model_dump_json() for part in (stored.identity, *run.result.sites)))
    parent = workspace.examinations.folder(number) / "reports"
    if predecessor and predecessor.inputs == inputs:
        workspace.reports.drop_draft(number)
    elif not reports or reports[-1].inputs != inputs:
        dicom = {
            "name": "dicom",
            "predecessor": predecessor and predecessor.folder / REPORT_FILE,
            "reuse": reports[-1].folder if reports else None,
        }
        specs: list[Spec] = [dicom if name == "dicom" else name for name in STANDARD_REPORTERS]
        folder = parent / uuid.uuid4().hex
        write_reports(workspace.runs.load(run), folder, [create(workspace.host, Reporter, s) for s in specs], progress)
        flush(*folder.iterdir(), folder, *folder.parents[:2])
        uid = str(read_header(folder / REPORT_FILE).SOPInstanceUID)
        replaced = predecessor.uid if predecessor else None
        with workspace.database.transaction():
            workspace.reports.add(number, uid, replaced, inputs, folder)
            workspace.audit.record(WORKER, "reported", number, uid=uid, predecessor=replaced)
            if node.send_to and stored.origin == "received":
                # A reviewer gives several verdicts in a row, and the PACS should get one report for them all.
                workspace.jobs.request(number, "send", node.quiet_seconds if predecessor else 0, node.send_to)
    _keep_only(parent, [each.folder for each in workspace.reports.all(number)])


def send(workspace: Workspace, job: Job, progress: Progress) -> None:
    number, pacs = job.examination, connect(workspace.configuration, job.destination)
    reports, run = workspace.reports.all(number), workspace.runs.get(number)
    before = {each.state for each in workspace.jobs.unfinished(number) if each.kind in ("retarget", "report")}
    if before == {"queued"}:
        workspace.jobs.request(number, "send", destination=job.destination)
        return
    if before or not reports or run is None:
        raise EvmError("Its report is not up to date. Cure the failure that it shows, and retry.")
    sources = [workspace.examinations.folder(each) / "objects" for each in (number, run.earlier)]
    for each in reports:
        if each.sent and (each.destination == job.destination or each is not reports[-1]):
            continue
        check_sendable(each.folder)
        progress("Sending", 0, None)
        with workspace.database.transaction():
            workspace.reports.release(each, job.destination)
            for file in dicom_files(each.folder):
                workspace.objects.note_own(str(read_header(file).SOPInstanceUID))
        uids = send_results(pacs, each.folder, sources)
        with workspace.database.transaction():
            workspace.reports.note_sent(each)
            workspace.audit.record(WORKER, "sent", number, pacs=job.destination, report=each.uid, uids=uids)


STEPS: dict[Kind, Callable[[Workspace, Job, Progress], None]] = {
    "index": index,
    "mark": mark,
    "retarget": retarget,
    "report": report,
    "send": send,
}


def _marked(workspace: Workspace, number: int, baseline: Baseline, progress: Progress) -> Baseline:
    named = replace(baseline, identity=workspace.examinations.get(number).identity)
    marks = workspace.marks.with_visits(number)
    return apply_marks(named, marks, lambda: workspace.examinations.open(number), progress)


def _read_marks_reports(workspace: Workspace, number: int, baseline: Baseline) -> None:
    """A report's sites replace those with the same tracking UID or name. Other sites stay."""
    present = {clip.dicom.sop_instance_uid for clip in baseline.examination.clips if clip.dicom}
    for report_number, path in workspace.objects.new_marks(number).items():
        try:
            if not marked_instances(read_header(path)) & present:
                raise EvmError("It marks pictures that have not arrived. Send the whole study.")
            new = read_marks_report(path, baseline.examination, baseline.identity)
            replaced = {mark.site for mark in new} | {mark.tracking_uid for mark in new}
            with workspace.database.transaction():
                kept = [each for each in workspace.marks.get(number) if not {each.site, each.tracking_uid} & replaced]
                workspace.marks.set(number, kept + new, WORKER)
                workspace.objects.take_into_use(report_number)
        except EvmError as error:
            workspace.objects.set_aside(report_number, str(error).replace(str(path), "It"))


def _keep_only(parent: Path, folders: list[Path]) -> None:
    for entry in parent.glob("*"):
        if entry not in folders:
            shutil.rmtree(entry, ignore_errors=True)
