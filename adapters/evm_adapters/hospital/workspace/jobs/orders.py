"""A live examination starts without waiting for a PACS, so its accession number is checked afterwards."""

from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.corrections.filing import Filing, with_date
from evm_adapters.hospital.workspace.record.examinations import When
from evm_adapters.hospital.workspace.record.stored import StoredExamination
from evm_adapters.hospital.workspace.store.queue import WORKER
from evm_adapters.pacs import connect
from evm_adapters.pacs.accessions import with_known_study


def needs_check(workspace: Workspace, stored: StoredExamination) -> bool:
    """A report is signed or sent only after the check, so one that stands has passed it."""
    unjoined = stored.origin == "live" and stored.study.accession and not stored.study.uid
    has_passed = any(report.stands for report in workspace.reports.all(stored.id))
    return bool(unjoined and workspace.configuration.pacs and not has_passed)


def check_order(workspace: Workspace, examination: int) -> None:
    """File it under the study of its accession number, if a PACS knows that. Its report is then written again.

    Raises UnavailableError if a PACS cannot be asked, and EvmError if the number is another patient's or a CT's.
    """
    stored = workspace.examinations.get(examination)
    if not needs_check(workspace, stored):
        return
    identity = stored.identity
    for name in workspace.configuration.pacs:
        identity = with_known_study(connect(workspace.configuration, name), identity)
    if identity == stored.identity:
        return
    identity = with_date(identity, When(stored.study.date, stored.study.time))
    with workspace.database.transaction():
        asked_for = [job.destination for job in workspace.jobs.unfinished(examination) if job.kind == "send"]
        workspace.corrections.refile(Filing(stored, stored.patient, identity, None), WORKER)
        # Refiling cancels them, but the patient and the order are still those that the sender saw.
        for destination in asked_for:
            workspace.jobs.request(examination, "send", destination=destination)
