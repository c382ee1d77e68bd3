"""Writes an examination's report: unverified as a job, and verified when a person signs it."""

import json
import re
import uuid
from dataclasses import replace
from datetime import datetime

from filelock import Timeout

from evm_adapters.dicom.documents import MAX_PERSON_NAME
from evm_adapters.dicom.objects import REPORT_FILE
from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.computed.reports import StoredReport, predecessors
from evm_adapters.hospital.workspace.computed.subjects import Subject
from evm_adapters.hospital.workspace.jobs.neighbours import read_searches, searched, write_searches
from evm_adapters.hospital.workspace.jobs.orders import check_order
from evm_adapters.hospital.workspace.jobs.whole_run import whole_run
from evm_adapters.hospital.workspace.store.queue import WORKER
from evm_adapters.pacs.files import read_header
from evm_adapters.reporters.common.missing_fonts import missing_characters
from evm_adapters.reporters.common.wording import counted
from evm_platform.base.errors import EvmError
from evm_platform.base.files import flush
from evm_platform.base.progress import Progress, silent
from evm_platform.pipeline.reporting import STANDARD_REPORTERS, write_reports
from evm_platform.pipeline.retarget.reporter import Reporter
from evm_platform.pipeline.retarget.results import Signature
from evm_platform.registry.plugin import create

WAIT_SECONDS = 20
CHANGED = "The report has changed since it was shown. Read the new one, and sign that."


def write_draft(workspace: Workspace, subject: Subject, progress: Progress) -> None:
    """If the record changes meanwhile, nothing is kept, and this job is queued again."""
    _write(workspace, subject, None, WORKER, progress)


def typed_name(text: str) -> str:
    name = " ".join(text.split())
    if not any(map(str.isalpha, name)) or len(name) > MAX_PERSON_NAME or re.search(r"[\x00-\x1f\x7f-\x9f\\^=]", name):
        raise EvmError(
            f"Type your name as it is to be printed, in up to {MAX_PERSON_NAME} characters, without \\ ^ or =."
        )
    return name


def sign(
    workspace: Workspace, examination: int, seen: int, name: str, by: str, family_name: str = "", given_name: str = ""
) -> None:
    """Replace the report numbered `seen`, which the person has read, by one that says the same over their name."""
    # Joining its study changes the report, which would undo a signature.
    check_order(workspace, examination)
    try:
        with workspace.files.lock(examination, "report").acquire(timeout=WAIT_SECONDS):
            subject = _signable(workspace, examination, seen)
            now = datetime.now().astimezone().replace(microsecond=0)
            signature = Signature(name=name, time=now, family_name=family_name, given_name=given_name)
            if not _write(workspace, subject, signature, by, silent):
                raise EvmError(CHANGED)
    except Timeout:
        raise EvmError(f"Examination {examination} is being searched or sent. Sign it when that has ended.") from None
    finally:
        workspace.files.empty_trash()


def _signable(workspace: Workspace, examination: int, seen: int) -> Subject:
    with workspace.database.snapshot():
        subject, report = workspace.reconciliation.subject(examination), workspace.reports.current(examination)
    if subject is None:
        raise EvmError(f"Examination {examination} has no report yet. Sign it when it has been indexed.")
    if subject.examination.identity.patient is None:
        raise EvmError("A report is signed only for a known patient. Identify the patient first.")
    if undecided := sum(visit.accepted is None for site in subject.overlay.sites for visit in site.visits):
        raise EvmError(f"Signing needs a verdict on every visit. Accept or reject {counted(undecided, 'more visit')}.")
    if subject.lacks_pictures and any(job.brings_views for job in subject.examination.jobs):
        raise EvmError("The report lacks the picture of a new mark. Sign it when the examination has been indexed.")
    if report and report.signature:
        raise EvmError("This report has been signed already, and nothing has changed since.")
    if report is None or report.id != seen:
        raise EvmError(CHANGED)
    workspace.reports.check_files(report)
    return subject


def _write(workspace: Workspace, subject: Subject, signature: Signature | None, by: str, progress: Progress) -> bool:
    """Call this with the lock of the results held. False if the record changed while the report was being written."""
    stored, earlier = subject.examination, workspace.reports.all(subject.examination.id)
    replaced, last = predecessors(earlier), _last_sound(earlier)
    atlas = last.atlas if signature and last else workspace.reconciliation.atlas
    known = read_searches(last.folder) if last and last.atlas == atlas else {}
    if not signature:
        # A search that failed is tried again, but what is signed is what was read.
        known = {name: each for name, each in known.items() if each.picture}
    clips = {uid: searched(workspace, clip, known, progress) for uid, clip in subject.clips.items()}
    whole = replace(whole_run(workspace, subject), signature=signature, clips=clips)
    folder = workspace.files.of(stored.id) / "reports" / uuid.uuid4().hex
    write_reports(whole, folder, _reporters(workspace, stored.id, replaced, last), progress)
    write_searches({subject.clips[uid].clip.path.name: clip for uid, clip in clips.items()}, folder)
    flush(*folder.iterdir(), folder, *folder.parents[:2])
    uid, predecessor = str(read_header(folder / REPORT_FILE).SOPInstanceUID), replaced[0].uid if replaced else None
    with workspace.database.transaction():
        now = workspace.reconciliation.subject(stored.id)
        if now is None or (now.inputs, now.run_id, now.rests_on) != (subject.inputs, subject.run_id, subject.rests_on):
            workspace.files.discard(folder)
            return False
        facts = {"run": now.run_id, "inputs": now.inputs, "patient": now.record.patient, "atlas": atlas}
        facts |= {"uid": uid, "predecessor_uid": predecessor, "rests_on": json.dumps(now.rests_on)}
        report = workspace.reports.add(stored.id, folder, signature, **facts)
        workspace.examinations.update(stored.id, missing_characters=missing_characters(folder))
        signer = {"signer": signature.name} if signature else {}
        workspace.audit.record(
            by, "signed" if signature else "reported", stored.id, uid=uid, predecessor=predecessor, **signer
        )
        _send(workspace, now, report, signed=signature is not None)
    return True


def _last_sound(reports: list[StoredReport]) -> StoredReport | None:
    """The one whose wrapped video and searches the next takes over. A report with a damaged file has no inputs."""
    return next((each for each in reports[-1:] if each.inputs), None)


def _reporters(
    workspace: Workspace, examination: int, standing: list[StoredReport], last: StoredReport | None
) -> list[Reporter]:
    configuration, replaced = workspace.configuration, [each.folder / REPORT_FILE for each in standing]
    settings: dict[str, dict[str, object]] = {
        "pdf": {
            "predecessor": next(iter(replaced), None),
            "paper": configuration.paper,
            "institution": configuration.institution,
        },
        "dicom": {
            "predecessor": replaced,
            "reuse": last and last.folder,
            "edition": workspace.examinations.get(examination).edition,
            "institution": configuration.institution,
        },
    }
    return [create(workspace.host, Reporter, {"name": name, **settings.get(name, {})}) for name in STANDARD_REPORTERS]


def _send(workspace: Workspace, subject: Subject, report: int, *, signed: bool) -> None:
    """A signed report takes the place of any that waits. The node's go out unasked, but no draft after a signed one."""
    stored, node, jobs = subject.examination, workspace.configuration.node, workspace.jobs
    is_automatic = workspace.outbox.is_automatic(stored) and subject.inputs != stored.rejected_report
    if signed:
        waiting = {job.destination for job in stored.jobs if job.kind == "send"}
        for pacs in waiting | ({node.send_to} if is_automatic else set()):
            jobs.request_sending(stored.id, pacs, report)
        workspace.reports.drop_drafts(stored.id)
        return
    reports = workspace.reports.all(stored.id)
    # One without a run has nothing to tell a PACS until a person has signed it.
    if is_automatic and subject.run and not any(each.signature for each in reports):
        # A reviewer gives several verdicts in a row, and the PACS should get one report for them all.
        delay = node.quiet_seconds if reports[-1].predecessor_uid else 0
        jobs.request_sending(stored.id, node.send_to, None, delay)
