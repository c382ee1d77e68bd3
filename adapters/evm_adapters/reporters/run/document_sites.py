"""What report.pdf says and shows of one site."""

from collections.abc import Sequence
from typing import Any

from evm_adapters.reporters.common import verdicts
from evm_adapters.reporters.common.chart import lacks_organ
from evm_adapters.reporters.common.findings import Finding, marked_now, marked_shots, without_picture
from evm_adapters.reporters.common.pages import colour
from evm_adapters.reporters.common.shots import Shot
from evm_adapters.reporters.common.typesetting import isolated
from evm_adapters.reporters.common.wording import date, when
from evm_platform.baseline.past import PastExamination
from evm_platform.baseline.sites import Site
from evm_platform.details.model import DatedDetails, awaits_histology, calendar_day, last_with, latest, settles
from evm_platform.details.wording import LABELS, histology_in_words, in_words, place
from evm_platform.examination.identity import Study
from evm_platform.pipeline.retarget.kept_clips import KeptClip, Labelled
from evm_platform.pipeline.retarget.results import NOT_SEEN_IS_NOT_GONE, Run, SiteResult

NEW = verdicts.Verdict("New", "warn")
NO_ORGAN = "no organ given, so not charted"
NO_FINDINGS = "The likeliest frames are shown for a person to compare. None was sure enough for a marker."
RANKS = ("Likeliest", "Second likeliest", "Third likeliest")
DECISIONS = {True: "accepted", False: "rejected", None: "without a verdict"}
EARLIER_SHOWN = 3
"""Of more, the first and the latest."""


class Album:
    """The document's pictures, by the names under which its template finds them."""

    def __init__(self, small: bool) -> None:
        self.files: dict[str, bytes] = {}
        self._small = small

    def add(self, content: bytes, suffix: str = "jpg") -> str:
        name = f"picture-{len(self.files)}.{suffix}"
        self.files[name] = content
        return name

    def shot(self, shot: Shot) -> dict[str, Any]:
        marker = None
        if shot.marker and (ring := shot.ring):
            shape = {name: getattr(ring, name) for name in ("radius", "ticks", "pieces", "colour")}
            marker = {"point": shot.marker, **shape}
        return {"file": self.add(shot.thumbnail if self._small else shot.frame.jpeg), "marker": marker}


def site_values(finding: Finding, run: Run, album: Album) -> dict[str, Any]:
    return _known_of(finding.site, run, album) | {
        "verdict": finding.verdict._asdict(),
        "remark": _doubt(finding),
        "review": _review(finding, run),
        "figures": [*_earlier(finding, run, album), *_now(finding, run, album)],
    }


def new_site_values(site: Site, run: Run, album: Album) -> dict[str, Any]:
    """Of a site that was first marked in this examination."""
    return _known_of(site, run, album) | {
        "verdict": NEW._asdict(),
        "remark": "",
        "review": "",
        "figures": [_marked(marked_now(run, site.marks), without_picture(site.marks), run, album)],
    }


def _known_of(site: Site | SiteResult, run: Run, album: Album) -> dict[str, Any]:
    now, clip = latest(site.details), run.clips.get(site.tracking_uid)
    number = run.result.number_of(site)
    return {
        "number": number,
        "colour": colour(number - 1),
        "name": isolated(site.name),
        "place": (place(now), NO_ORGAN if lacks_organ(site.details, run.result.extents) else isolated(now.organ or "")),
        "histology": _histology(site.details),
        "next": _next_surveillance(site.details, _day(run) or f"{run.result.created:%Y%m%d}"),
        "details": [_details(each) for each in site.details],
        "clip": clip and _clip(clip, album),
    }


def _histology(history: Sequence[DatedDetails]) -> tuple[str, str]:
    awaited, diagnosed = awaits_histology(history), last_with(history, "histology")
    if diagnosed is None:
        return "Awaited" if awaited else "", ""
    remarks = [date(diagnosed.date), "another result is awaited" if awaited else ""]
    return isolated(histology_in_words(history)), "; ".join(filter(None, remarks))


def _next_surveillance(history: Sequence[DatedDetails], day: str) -> str:
    """A date from an earlier examination may have been that of this one, and is then left out."""
    given = last_with(history, "next_surveillance")
    if not (given and given.next_surveillance):
        return ""
    due, examined = given.next_surveillance, calendar_day(day)
    if given.current or examined is None:
        return str(due)
    settled = due <= examined or settles(examined, due, calendar_day(given.date) or examined)
    return "" if settled else str(due)


def _day(run: Run) -> str:
    return (run.identity.study or Study()).date


def occasion(dicom_date: str, current: bool) -> str:
    if current:
        return f"{date(dicom_date)}, this examination" if dicom_date else "This examination"
    return date(dicom_date) or "Earlier examination"


def _doubt(finding: Finding) -> str:
    if finding.site.marks:
        return finding.verdict.meaning
    if finding.likeliest:
        return f"{finding.why_absent} {NOT_SEEN_IS_NOT_GONE} {NO_FINDINGS}"
    if finding.verdict == verdicts.NOT_SEEN:
        return NOT_SEEN_IS_NOT_GONE
    shown = finding.visits[0].verdict if finding.visits else None
    return f"{shown.title}. {shown.meaning}" if shown and not shown.confirmed else ""


def _review(finding: Finding, run: Run) -> str:
    parts = []
    for decision, words in DECISIONS.items():
        if visits := [visit for visit in finding.site.visits if visit.accepted is decision]:
            parts.append(f"{verdicts.tally(visits, run)} {words}")
    return ", ".join(parts)


def _earlier(finding: Finding, run: Run, album: Album) -> list[dict[str, Any]]:
    """Where a person marked or accepted it, once for each examination; then the view that matched, if it is another."""
    marked = marked_shots(run.baseline.reported, finding.site.name)
    shown = marked[:1] + marked[1:][1 - EARLIER_SHOWN :]
    figures = [_past_figure(past, shot, album) for past, shot in shown]
    view = finding.first_run or finding.then
    if view is None or not finding.matched:
        return figures
    if not finding.first_run and any(shot.frame.moment == view.frame.moment for _, shot in shown):
        return figures
    figure = _past_figure(run.baseline.past_of(view.frame.moment.number), view, album)
    figure["caption"] += "; the view that matched"
    if finding.mark and view.point:
        figure["caption"] += ", with a ring that software placed"
    if finding.first_run:
        figure["title"] = "First run"
    return [*figures, figure]


def _past_figure(past: PastExamination, shot: Shot, album: Album) -> dict[str, Any]:
    caption = isolated(when(past.own(shot.frame.moment), past.examination))
    return {
        "picture": album.shot(shot),
        "title": occasion((past.identity.study or Study()).date, current=False),
        "caption": caption if shot.point else f"{caption}; the whole scene is marked",
    }


def _candidate(shot: Shot, rank: int, run: Run, album: Album) -> dict[str, Any]:
    moment = isolated(when(shot.frame.moment, run.result.examination))
    return {
        "picture": album.shot(shot),
        "title": RANKS[rank],
        "caption": f"This examination; {moment}.",
        "banner": "Not a finding",
    }


def _now(finding: Finding, run: Run, album: Album) -> list[dict[str, Any]]:
    if finding.likeliest:
        return [_candidate(shot, rank, run, album) for rank, shot in enumerate(finding.likeliest)]
    if not finding.visits:
        return [_marked(finding.marked_now, finding.why_absent, run, album)]
    visit, shot, _ = finding.visits[0]
    moment = isolated(when(shot.frame.moment, run.result.examination))
    caption = f"{moment}; {verdicts.sureness(visit.model_copy(update={'reviewer': isolated(visit.reviewer)}))}."
    return [{"picture": album.shot(shot), "title": occasion(_day(run), current=True), "caption": caption}]


def _marked(shot: Shot | None, why_absent: str, run: Run, album: Album) -> dict[str, Any]:
    title = occasion(_day(run), current=True)
    if shot is None:
        return {"picture": None, "title": title, "caption": "", "absent": why_absent}
    moment = isolated(when(shot.frame.moment, run.result.examination))
    caption = f"{moment}; {'marked by hand' if shot.point else 'the whole scene is marked'}."
    return {"picture": album.shot(shot), "title": title, "caption": caption}


def _details(found: DatedDetails) -> dict[str, Any]:
    facts = [(LABELS[column], isolated(words)) for column, words in in_words(found).items()]
    return {"title": occasion(found.date, found.current), "facts": facts}


def _search(clip: KeptClip) -> str:
    width = f", with a field of view of {clip.field_of_view:g} µm" if clip.field_of_view else ""
    return f"Searched on {date(clip.searched)}{width}." if clip.searched else ""


def _clip(clip: KeptClip, album: Album) -> dict[str, Any]:
    def figure(each: Labelled) -> dict[str, str]:
        return {"file": album.add(each.jpeg), "label": isolated(each.label)}

    return {
        "title": f"Endomicroscopy clip of {date(clip.date)}." if clip.date else "Endomicroscopy clip.",
        "caution": clip.caution,
        "outcome": " ".join(filter(None, [isolated(clip.outcome), _search(clip)])),
        "figures": [figure(each) for each in (clip.picture, *clip.neighbours) if each],
    }
