"""The jobs that reach a PACS: send and withdraw."""

import time
from contextlib import suppress
from pathlib import Path

from evm_adapters.dicom.objects import REPORT_FILE
from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.computed.reports import StoredReport
from evm_adapters.hospital.workspace.jobs.orders import check_order
from evm_adapters.hospital.workspace.store.queue import WORKER, Job
from evm_adapters.pacs import connect
from evm_adapters.pacs.client import Client, NotOfferedError
from evm_adapters.pacs.files import read_header
from evm_adapters.pacs.results import check_filing, check_sendable, send_results
from evm_platform.base.errors import EvmError
from evm_platform.base.progress import Progress

WAIT_SECONDS = 1
"""Before looking again for the report of an examination that is being indexed."""


def send(workspace: Workspace, job: Job, progress: Progress) -> None:
    """The report that the job names, or else the one that is up to date."""
    number, pacs = job.examination, connect(workspace.configuration, job.destination)
    progress("Sending", 0, None)
    pacs.echo()
    check_order(workspace, number)
    _settle_unconfirmed(workspace, job, pacs)
    if (report := _wanted_or_wait(workspace, job)) is None or report.deliveries.get(job.destination):
        return
    workspace.reports.check_files(report)
    check_sendable(report.folder)
    check_filing(pacs, read_header(report.folder / REPORT_FILE))
    with workspace.database.transaction():
        if (now := _wanted_or_wait(workspace, job)) is None or now.id != report.id:
            return
        workspace.outbox.offer(report, job.destination)
        citable = workspace.outbox.citable(workspace.examinations.get(number)).values()
    uids = send_results(pacs, report.folder, [workspace.objects.path(each) for each in citable if each.file])
    with workspace.database.transaction():
        workspace.outbox.note_stored(report, job.destination, time.time())
        workspace.audit.record(WORKER, "sent", number, pacs=job.destination, report=report.uid, uids=uids)


def withdraw(workspace: Workspace, job: Job, progress: Progress) -> None:
    pacs = connect(workspace.configuration, job.destination)
    for withdrawal in workspace.outbox.withdrawals(job.examination):
        if withdrawal.pacs == job.destination and not withdrawal.sent:
            progress("Withdrawing", 0, None)
            with workspace.files.scratch() as scratch:
                (note := Path(scratch, "rejection-note.dcm")).write_bytes(workspace.outbox.note_of(withdrawal))
                pacs.send([note])
            with workspace.database.transaction():
                workspace.outbox.note_withdrawn(withdrawal)
                workspace.audit.record(WORKER, "sent a rejection note", job.examination, pacs=job.destination)


def _wanted_or_wait(workspace: Workspace, job: Job) -> StoredReport | None:
    """If it needs a report that is still to be written, this job is queued again behind the one that writes it."""
    number = job.examination
    with workspace.database.transaction():
        jobs = workspace.jobs.unfinished(number)
        # It may have been cancelled, or a report may have been signed, since the job began.
        if (now := next((each for each in jobs if each.key == job.key and each.state == "running"), None)) is None:
            return None
        if now.report:
            return next(each for each in workspace.reports.all(number) if each.id == now.report)
        before = {each.state for each in jobs if each.kind in ("retarget", "report")}
        if "failed" in before:
            raise EvmError("Its report is not up to date. Cure the failure that it shows, and retry.")
        if not before and (report := workspace.reports.current(number)):
            return report
        if not (before or any(each.brings_views for each in jobs)):
            raise EvmError("It has no report that is up to date. Cure the problem that it shows, and retry.")
        workspace.jobs.request(number, "send", 0 if before else WAIT_SECONDS, job.destination)
        return None


def _settle_unconfirmed(workspace: Workspace, job: Job, pacs: Client) -> None:
    """An older report whose sending was cut off is a predecessor only if it did arrive."""
    for report in workspace.reports.all(job.examination)[:-1]:
        if job.destination in report.deliveries and not report.deliveries[job.destination]:
            header = read_header(report.folder / REPORT_FILE)
            keys = {key: str(header[key].value) for key in ("StudyInstanceUID", "SeriesInstanceUID")}
            with suppress(NotOfferedError):
                if report.uid in {each.get("SOPInstanceUID") for each in pacs.find("IMAGE", **keys, SOPInstanceUID="")}:
                    workspace.outbox.note_stored(report, job.destination, time.time())
                else:
                    workspace.outbox.note_absent(report.id, job.destination)
