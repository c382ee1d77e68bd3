"""What report.pdf says. document.typ lays it out."""

import logging
from datetime import datetime
from operator import itemgetter
from pathlib import Path
from typing import Any

from pydicom import dcmread

from evm_adapters.dicom.objects import reading
from evm_adapters.reporters.common import missing_fonts, verdicts
from evm_adapters.reporters.common.chart import chart_of_result
from evm_adapters.reporters.common.findings import findings
from evm_adapters.reporters.common.fonts import debian_packages
from evm_adapters.reporters.common.typesetting import isolated, typeset
from evm_adapters.reporters.common.wording import DISCLAIMER, UNVERIFIED, counted, date, minute, person
from evm_adapters.reporters.run.document_sites import Album, new_site_values, occasion, site_values
from evm_platform import __version__
from evm_platform.baseline.sites import Site
from evm_platform.details.wording import extent_in_words
from evm_platform.examination.identity import Patient, Study
from evm_platform.pipeline.retarget.results import NOT_SEEN_IS_NOT_GONE, Result, Run, SiteResult

TEMPLATE = Path(__file__).with_name("document.typ")
TITLE = "Optical biopsy sites"
PAPERS = {"a4": "a4", "letter": "us-letter"}
KEY = (
    "A solid ring was placed by a person, or confirmed by the fine pattern of the tissue. A broken ring is not "
    "confirmed. Where a caption gives pixels, the site lies within the ring nine times in ten."
)
SITES_WITH_FULL_PICTURES = 50
"""With more, pictures are halved, so that the document stays small enough to send."""

Facts = list[tuple[str, str]]

log = logging.getLogger("evm")


def write_document(run: Run, path: Path, paper: str, institution: str, predecessor: Path | None) -> None:
    found, signature, result = findings(run), run.signature, run.result
    album = Album(small=len(found) > SITES_WITH_FULL_PICTURES)
    sought = [site_values(finding, run, album) for finding in found]
    new = [new_site_values(site, run, album) for site in result.new_sites]
    values: dict[str, Any] = {
        "paper": PAPERS[paper],
        "title": TITLE,
        "institution": isolated(institution),
        "signature": signature and {"name": isolated(signature.name), "time": minute(signature.time)},
        "written": minute(datetime.now().astimezone()),
        "whose": _whose(run),
        "patient": _patient(run.identity.patient),
        "examination": _examination(run),
        "notices": _notices(run, predecessor),
        "headline": verdicts.headline(run),
        "not_gone": NOT_SEEN_IS_NOT_GONE if any(each.verdict == verdicts.NOT_SEEN for each in found) else None,
        "chart": _chart(run, album),
        "extents": [(occasion(each.date, each.current), extent_in_words(each)) for each in result.extents],
        "sites": sorted([*sought, *new], key=itemgetter("number")),
        "key": KEY,
        "colophon": f"Made by evm {__version__} with the method {isolated(result.method)}. {DISCLAIMER}",
    }
    lacking = typeset(TEMPLATE, values, album.files, path)
    missing_fonts.write_note(path.parent, lacking)
    for package in debian_packages(lacking):
        log.warning("The PDF shows some characters as numbers. Install the fonts of %s (Debian's name).", package)


def _chart(run: Run, album: Album) -> dict[str, Any] | None:
    if (chart := chart_of_result(run.result)) is None:
        return None
    key = [each._asdict() | {"name": isolated(each.name), "words": isolated(each.words)} for each in chart.key]
    return {"file": album.add(chart.drawing.svg.encode(), "svg"), "note": chart.note, "key": key}


def _whose(run: Run) -> list[str]:
    """For every page, since a printed sheet may get parted from the first."""
    patient, study = run.identity.patient, run.identity.study or Study()
    who = ["Patient not identified"]
    if patient:
        born = patient.birth_date and f"born {date(patient.birth_date)}"
        who = [isolated(person(patient.name)), f"ID {isolated(patient.id)}", born]
    return [each for each in (*who, study.date and f"examined {date(study.date)}") if each]


def _patient(patient: Patient | None) -> Facts:
    if patient is None:
        return [("Name", "Not identified"), ("", "The source names no patient.")]
    facts = {
        "Name": person(patient.name),
        "ID": patient.id,
        "Issuer": patient.issuer,
        "Born": date(patient.birth_date),
        "Sex": patient.sex,
    }
    return _stated(facts)


def _examination(run: Run) -> Facts:
    study = run.identity.study or Study()
    compared = run.baseline.reported.examinations if run.result.baseline else []
    earlier = [(past.identity.study or Study()).date for past in compared]
    facts = {
        "Date": date(study.date) or "Not stated",
        "Study": study.description,
        "Accession": study.accession,
        "Endoscopist": run.signature.name if run.signature else "",
        "Referred by": person(study.referring_physician),
        "Barrett's": "".join(extent_in_words(each) for each in run.result.extents if each.current),
        "Compared with": ", ".join(date(each) or "an undated examination" for each in earlier),
        "Next surveillance": _next_surveillance(run.result),
    }
    return _stated(facts)


def _next_surveillance(result: Result) -> str:
    """The patient's date must not hide the earlier one of a site."""
    if (own := result.next_surveillance) is None:
        return ""
    sites: list[SiteResult | Site] = [*result.sites, *result.new_sites]
    given = [
        (each.next_surveillance, result.number_of(site))
        for site in sites
        for each in site.details
        if each.current and each.next_surveillance and each.next_surveillance < own
    ]
    return "{} for site {}; {} for the patient".format(*min(given), own) if given else str(own)


def _stated(facts: dict[str, str]) -> Facts:
    return [(term, isolated(value)) for term, value in facts.items() if value]


def _notices(run: Run, predecessor: Path | None) -> Facts:
    notices = [] if run.signature else [("Unverified.", UNVERIFIED)]
    if predecessor:
        notices.append(("New version.", _replaced(predecessor)))
    notices += [("Damaged source.", isolated(loss)) for loss in run.result.examination.losses]
    if dropped := run.result.dropped_frames:
        notices.append(("Live.", f"{counted(dropped, 'frame')} came too fast to analyse."))
    return notices


def _replaced(path: Path) -> str:
    with reading(path, "a DICOM report"):
        report = dcmread(path, stop_before_pixels=True)
        for observer in report.get("VerifyingObserverSequence", []):
            time = datetime.strptime(observer.VerificationDateTime, "%Y%m%d%H%M%S%z")
            name = isolated(person(str(observer.VerifyingObserverName)))
            return f"It replaces the report that {name} signed on {minute(time)}."
        return f"It replaces the unverified report of {date(report.ContentDate)}."
