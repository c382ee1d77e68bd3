"""Examinations as the screens list them."""

from dataclasses import asdict
from typing import Any

from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.examinations import StoredExamination
from evm_platform.pipeline.retarget.results import Result


def brief(stored: StoredExamination) -> dict[str, Any]:
    return {"id": stored.id, "when": stored.when, "patient": stored.identity.patient}


def summary(workspace: Workspace, stored: StoredExamination) -> dict[str, Any]:
    info, run = workspace.examinations.info(stored.id), workspace.runs.get(stored.id)
    report = next(reversed(workspace.reports.all(stored.id)), None)
    return brief(stored) | {
        "origin": stored.origin,
        "study": stored.study,
        "indexed": stored.indexed,
        "frames": info and info.frames,
        "jobs": [asdict(job) for job in stored.jobs],
        "problems": stored.problems,
        "sites": count_sites(workspace, stored),
        "run": run and _outcome(run.result),
        "report": report and report.id,
        "sent": report.destination if report and report.sent else None,
        "sendable": is_sendable(stored),
    }


def is_sendable(stored: StoredExamination) -> bool:
    return bool(stored.identity.patient and (stored.study.uid or stored.study.accession))


def count_sites(workspace: Workspace, stored: StoredExamination) -> int:
    return len({mark.tracking_uid for mark in workspace.marks.with_visits(stored.id)})


def by_patient(examinations: list[StoredExamination]) -> list[list[StoredExamination]]:
    """Two that share an ID but conflict otherwise are never listed together, and anonymous ones stand alone."""
    groups: list[list[StoredExamination]] = []
    namesakes: dict[str, list[list[StoredExamination]]] = {}
    for stored in examinations:
        candidates = namesakes.setdefault(stored.identity.patient.id, []) if stored.identity.patient else []
        group = next((each for each in candidates if not any(_conflict(stored, other) for other in each)), None)
        if group is None:
            groups.append(group := [])
            candidates.append(group)
        group.append(stored)
    return groups


def matches(stored: StoredExamination, search: str) -> bool:
    patient = stored.identity.patient
    text = " ".join([stored.study.accession, *((patient.id, patient.name) if patient else ())]).casefold()
    return all(word in text for word in search.replace(",", " ").casefold().split())


def _conflict(first: StoredExamination, second: StoredExamination) -> bool:
    one, other = first.identity.patient, second.identity.patient
    return bool(one and other and one.conflict(other))


def _outcome(result: Result) -> dict[str, Any]:
    return {
        "created": result.created,
        "sites": len(result.sites),
        "seen": sum(bool(site.findings) for site in result.sites),
        "undecided": sum(visit.accepted is None for site in result.sites for visit in site.visits),
    }
