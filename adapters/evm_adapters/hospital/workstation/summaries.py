"""Patients and examinations as the screens list them."""

from collections import Counter
from dataclasses import asdict
from typing import Any, Literal

from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.examinations import StoredExamination
from evm_adapters.hospital.workspace.history import digest
from evm_adapters.hospital.workspace.patients import Question, StoredPatient
from evm_adapters.hospital.workspace.reports import StoredReport
from evm_adapters.hospital.workspace.runs import StoredRun
from evm_adapters.reporters.common import verdicts


def person(workspace: Workspace, patient: StoredPatient) -> dict[str, Any]:
    """Enough to tell one patient from another."""
    examinations, sites = workspace.examinations.of_patient(patient.id), workspace.sites.of_patient(patient.id)
    return {
        "id": patient.id,
        "patient": patient.main,
        "other_identifiers": patient.identifiers[1:],
        "examination_count": len(examinations),
        "last": examinations[-1].took_place if examinations else None,
        "open_sites": sum(site.closed_after is None for site in sites),
    }


def question(workspace: Workspace, asked: Question) -> dict[str, Any]:
    return {"reason": asked.reason, "patients": [person(workspace, each) for each in (asked.first, asked.second)]}


def summary(workspace: Workspace, stored: StoredExamination) -> dict[str, Any]:
    info, run = workspace.examinations.info(stored.id), workspace.runs.get(stored.id)
    reports = workspace.reports.all(stored.id)
    of_jobs = [f"{job.kind}: {job.problem}" for job in stored.jobs if job.problem]
    return {
        "id": stored.id,
        "record": stored.patient,
        "patient": stored.identity.patient,
        "when": stored.took_place,
        "dated": stored.dated,
        "origin": stored.origin,
        "study": stored.study,
        "indexed": stored.indexed,
        "frames": info and info.frames,
        "jobs": [asdict(job) for job in stored.jobs],
        "problems": of_jobs + stored.not_applied + stored.font_problems,
        "set_aside": [
            {"id": each.id, "name": ", ".join(each.names[:3]), "problem": each.problem}
            for each in stored.objects
            if each.troubled
        ],
        "sites": len({mark.tracking_uid for mark in workspace.marks.in_use(stored.id)}),
        "run": run and _outcome(run) | {"awaits_pictures": workspace.reports.awaits_pictures(run)},
        "report": reports[-1].id if reports else None,
        "signing": _signing(workspace, reports),
        "standing_reports": [
            {"id": each.id, "created": each.created, "signature": each.signature} for each in reports if each.stands
        ],
        "deliveries": _deliveries(stored, reports),
        "withdrawals": [asdict(each) for each in workspace.outbox.withdrawals(stored.id)],
        "sendable": stored.sendable,
    }


def _signing(workspace: Workspace, reports: list[StoredReport]) -> Literal["unsigned", "signed", "changed"]:
    if not any(report.signature for report in reports):
        return "unsigned"
    current = workspace.reports.current(reports[-1].examination)
    return "signed" if current and current.signature else "changed"


def _deliveries(stored: StoredExamination, reports: list[StoredReport]) -> list[dict[str, Any]]:
    """For each PACS: the last report that it holds, and whether another waits for it."""
    waiting = {job.destination for job in stored.jobs if job.kind == "send"}
    rewriting = any(job.kind == "report" for job in stored.jobs)
    deliveries = []
    for pacs in sorted(waiting.union(*(report.deliveries for report in reports))):
        held = next((report for report in reversed(reports) if report.deliveries.get(pacs)), None)
        deliveries.append(
            {
                "pacs": pacs,
                "waiting": pacs in waiting,
                "stored": held and held.deliveries[pacs],
                "current": held is not None and held is reports[-1] and not rewriting,
            }
        )
    return deliveries


def _outcome(run: StoredRun) -> dict[str, Any]:
    sites = run.result.sites
    results = [verdicts.of_findings(site.findings) for site in sites if site.findings]
    decisions = [(visit.first_frame, visit.accepted) for site in sites for visit in site.visits]
    return {
        "id": run.id,
        "outdated": run.outdated,
        "sites": len(sites),
        "seen": sum(result.confirmed for result in results),
        "unconfirmed": Counter(result.title for result in results if not result.confirmed),
        "undecided": sum(accepted is None for _, accepted in decisions),
        "verdicts": digest(decisions, [[(visit.x, visit.y) for visit in site.visits] for site in sites]),
    }
