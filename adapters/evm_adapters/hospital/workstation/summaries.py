"""Patients and examinations as the screens list them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.computed.outbox import Withdrawal
from evm_adapters.hospital.workspace.computed.reports import StoredReport
from evm_adapters.hospital.workspace.computed.standings import Outcome, Standing
from evm_adapters.hospital.workspace.record.patients import Question, StoredPatient
from evm_adapters.hospital.workspace.record.stored import Origin, StoredExamination
from evm_adapters.hospital.workspace.store.queue import Job
from evm_platform.base.records import Record
from evm_platform.examination.identity import Patient, Study
from evm_platform.pipeline.retarget.results import Signature


class Person(Record):
    """Enough to tell one patient from another."""

    id: int
    patient: Patient | None
    other_identifiers: list[Patient]
    examination_count: int
    last: str | None
    open_sites: int


class OpenQuestion(Record):
    reason: str
    patients: list[Person]


class SetAside(Record):
    id: int
    name: str
    problem: str


class KeptReport(Record):
    id: int
    created: float
    signature: Signature | None
    withdrawn: str


class Delivery(Record):
    pacs: str
    waiting: bool
    stored: float | None
    """When it confirmed the last report that it holds."""
    current: bool


class Summary(Record):
    id: int
    record: int
    patient: Patient | None
    when: str
    dated: bool
    date_doubt: str
    origin: Origin
    study: Study
    indexed: bool
    frames: int | None
    jobs: list[Job]
    problems: list[str]
    set_aside: list[SetAside]
    sites: int
    run: Outcome | None
    report: int | None
    """The one that is up to date."""
    awaits_pictures: bool
    signing: Literal["unsigned", "signed", "changed"]
    standing_reports: list[KeptReport]
    deliveries: list[Delivery]
    withdrawals: list[Withdrawal]
    sendable: bool


def person(workspace: Workspace, patient: StoredPatient, examinations: Sequence[StoredExamination] = ()) -> Person:
    """`examinations` are all of the patient's, if they are at hand."""
    examinations = examinations or workspace.examinations.of_patient(patient.id)
    return Person(
        id=patient.id,
        patient=patient.main,
        other_identifiers=patient.identifiers[1:],
        examination_count=len(examinations),
        last=examinations[-1].took_place if examinations else None,
        open_sites=sum(site.closed_after is None for site in workspace.sites.of_patient(patient.id)),
    )


def questions_about(workspace: Workspace, patient: int, questions: list[Question]) -> list[OpenQuestion]:
    return [
        OpenQuestion(reason=asked.reason, patients=[person(workspace, each) for each in (asked.first, asked.second)])
        for asked in questions
        if patient in (asked.first.id, asked.second.id)
    ]


def summaries(workspace: Workspace, examinations: Sequence[StoredExamination]) -> list[Summary]:
    numbers = [each.id for each in examinations]
    standings, reports = workspace.standings.of(numbers), workspace.reports.kept_by_examination(numbers)
    withdrawals = defaultdict(list)
    for withdrawal in workspace.outbox.withdrawals(*numbers):
        withdrawals[withdrawal.examination].append(withdrawal)
    return [_summary(each, standings[each.id], reports[each.id], withdrawals[each.id]) for each in examinations]


def _summary(
    stored: StoredExamination, standing: Standing, reports: list[StoredReport], withdrawals: list[Withdrawal]
) -> Summary:
    of_jobs = [f"{job.kind}: {job.problem}" for job in stored.jobs if job.problem]
    return Summary(
        id=stored.id,
        record=stored.patient,
        patient=stored.identity.patient,
        when=stored.took_place,
        dated=stored.dated,
        date_doubt=stored.date_doubt,
        origin=stored.origin,
        study=stored.study,
        indexed=stored.indexed,
        frames=stored.frames,
        jobs=stored.jobs,
        problems=of_jobs + stored.not_applied + stored.font_problems,
        set_aside=[
            SetAside(id=each.id, name=", ".join(each.names[:3]), problem=each.problem)
            for each in stored.objects
            if each.troubled
        ],
        sites=standing.sites,
        run=standing.run,
        report=next((each.id for each in reports if each.up_to_date), None),
        awaits_pictures=standing.lacks_pictures and any(job.brings_views for job in stored.jobs),
        signing=_signing(reports),
        standing_reports=[
            KeptReport(id=each.id, created=each.created, signature=each.signature, withdrawn=each.withdrawn)
            for each in reports
            if each.stands
        ],
        deliveries=_deliveries(stored, reports),
        withdrawals=withdrawals,
        sendable=stored.sendable,
    )


def _signing(reports: list[StoredReport]) -> Literal["unsigned", "signed", "changed"]:
    if not (signed := [report for report in reports if report.signature]):
        return "unsigned"
    return "signed" if any(report.up_to_date for report in signed) else "changed"


def _deliveries(stored: StoredExamination, reports: list[StoredReport]) -> list[Delivery]:
    waiting = {job.destination for job in stored.jobs if job.kind == "send"}
    deliveries = []
    for pacs in sorted(waiting.union(*(report.deliveries for report in reports))):
        held = next((report for report in reversed(reports) if report.deliveries.get(pacs)), None)
        when = held.deliveries[pacs] if held else None
        deliveries.append(
            Delivery(pacs=pacs, waiting=pacs in waiting, stored=when, current=bool(held and held.up_to_date))
        )
    return deliveries
