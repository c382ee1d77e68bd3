"""Each of a patient's sites through time: what became of it in each examination."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Literal

from evm_adapters.hospital.workspace.computed.runs import StoredRun
from evm_adapters.hospital.workspace.record.patient_record import PatientRecord
from evm_adapters.hospital.workspace.record.sites import Attestation, StoredSite
from evm_adapters.hospital.workspace.record.stored import StoredExamination
from evm_adapters.hospital.workspace.record.surveillance import outstanding
from evm_adapters.reporters.common import verdicts
from evm_adapters.reporters.common.chart import DARK, ChartSite, chart_of, lacks_organ
from evm_platform.base.records import Record
from evm_platform.details.wording import in_words
from evm_platform.pipeline.retarget.results import SiteResult

State = Literal[
    "marked", "accepted", "accepted earlier", "linked", "undecided", "rejected", "not seen", "not looked for",
    "waiting", "closed", "unmarked",
]  # fmt: skip
ENTERED: dict[str, State] = {"mark": "marked", "visit": "accepted earlier", "link": "linked"}


@dataclass(frozen=True)
class Cell:
    state: State
    result: str | None = None
    picture: str | None = None
    """An address below the examination's."""
    frame: int | None = None


class Joined(Record):
    uid: str
    name: str


class Timeline(Record):
    uid: str
    name: str
    number: int
    closed_because: str
    joined: list[Joined]
    due: date | None
    lacks_organ: bool
    details: dict[int, list[dict[str, str]]]
    """By examination: each finding in words, by column."""
    clips: list[int]
    """The examinations from which it keeps one."""
    cells: list[Cell | None]
    """One for each examination that is shown; None before the site was known."""


class ChartView(Record):
    svg: str
    key: list[dict[str, str]]
    note: str


def timelines(record: PatientRecord, shown: list[StoredExamination], runs: Mapping[int, StoredRun]) -> list[Timeline]:
    """Open sites first."""
    due = {each.site.uid: each.due for each in outstanding(record) if each.site}
    histories, extents = record.histories(), record.dated_extents()
    columns = [_column(record, stored, runs.get(stored.id)) for stored in shown]
    details: dict[str | None, dict[int, list[dict[str, str]]]] = defaultdict(lambda: defaultdict(list))
    for finding in (each for stored in shown for each in record.findings[stored.id]):
        details[finding.uid][finding.examination].append(in_words(finding.details))
    return [
        Timeline(
            uid=site.uid,
            name=site.name,
            number=site.number,
            closed_because=site.closed_because,
            joined=[Joined(uid=each.uid, name=each.name) for each in record.every_site if each.joined_to == site.id],
            due=due.get(site.uid),
            lacks_organ=lacks_organ(histories[site.uid], extents),
            details=details[site.uid],
            clips=[each.id for each in shown if any(clip.uid == site.uid for clip in record.clips[each.id])],
            cells=[column.get(site.uid) for column in columns],
        )
        for site in sorted(record.sites, key=lambda site: site.closed_after is not None)
    ]


def chart(record: PatientRecord) -> ChartView | None:
    histories = record.histories()
    sites = [
        ChartSite(site.number, site.name, histories[site.uid], site.closed_after is not None) for site in record.sites
    ]
    if (drawn := chart_of(sites, record.dated_extents(), DARK, date.today())) is None:
        return None
    return ChartView(svg=drawn.drawing.svg, key=[each._asdict() for each in drawn.key], note=drawn.note)


def _column(record: PatientRecord, stored: StoredExamination, run: StoredRun | None) -> dict[str, Cell]:
    """By tracking UID, for the sites that are known by then."""
    known = set().union(*(record.sites_in(each.id) for each in record.before(stored)))
    entered = {each.uid: each for each in reversed(record.attestations[stored.id])}
    results = {site.tracking_uid: site for site in run.overlay.sites} if run else {}
    looked_for, cells = run.looked_for if run else set(), {}
    for site in record.sites:
        if site.uid in known or site.uid in record.sites_in(stored.id):
            found = _found(stored, entered.get(site.uid), run, results.get(site.uid))
            cells[site.uid] = found or Cell(_why_absent(site, stored, site.uid in known, site.uid in looked_for))
    return cells


def _found(
    stored: StoredExamination, entered: Attestation | None, run: StoredRun | None, result: SiteResult | None
) -> Cell | None:
    if run and result and result.findings and not (entered and entered.kind == "mark"):
        best = max(result.findings, key=lambda visit: (bool(visit.accepted), visit.merit))
        picture = f"runs/{run.id}/sites/{result.tracking_uid}/now/{best.best_frame}"
        return Cell("accepted" if best.accepted else "undecided", verdicts.of_visit(best).title, picture)
    if entered:
        shown = entered.kind == "visit" or (stored.indexed and not any(job.kind == "mark" for job in stored.jobs))
        place = f"sites/{entered.uid}/entered/{entered.frame}"
        return Cell(ENTERED[entered.kind], picture=place if shown else None, frame=entered.frame)
    return Cell("rejected") if result and result.visits else None


def _why_absent(site: StoredSite, stored: StoredExamination, known_before: bool, looked_for: bool) -> State:
    if not known_before:
        return "unmarked"
    if looked_for:
        return "not seen"
    if not site.is_open_in(stored.id):
        return "closed"
    return "waiting" if stored.state in ("waiting", "working") else "not looked for"
