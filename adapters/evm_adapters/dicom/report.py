"""A run as DICOM: where each site was marked, and where it was seen again."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from pydicom import Dataset, dcmread

from evm_adapters.dicom import codes, content
from evm_adapters.dicom.details import detail_items, details_apart, extent_item
from evm_adapters.dicom.documents import has_point, key_object_selection, measurement_report, verify
from evm_adapters.dicom.evidence import Evidence, gather_evidence
from evm_adapters.dicom.marks import check_patient, marked_groups, site_group
from evm_adapters.dicom.objects import (
    ENCAPSULATED_PDF_FILE,
    KEY_OBJECTS_FILE,
    PDF_FILE,
    PRODUCT,
    REPORT_FILE,
    reading,
    save,
)
from evm_adapters.dicom.pdf import encapsulated_pdf
from evm_platform.baseline.model import NO_SEGMENT, Baseline
from evm_platform.baseline.sites import Site, Spot
from evm_platform.details.model import DatedDetails, DatedExtent, last_with
from evm_platform.examination.clips import DicomObject
from evm_platform.examination.identity import Code
from evm_platform.pipeline.retarget.results import NOT_SEEN_IS_NOT_GONE, Result, Run, SiteResult, Visit


def write_report(
    run: Run,
    folder: Path,
    predecessors: Sequence[Path] = (),
    reuse: Path | None = None,
    edition: int = 0,
    institution: str = "",
) -> None:
    """If the folder holds the run's PDF, that is wrapped too."""
    result = run.result
    now = gather_evidence(run.examination, run.identity, folder, reuse=reuse, edition=edition)
    then = Evidence.of(run.baseline.reported.examination, run.baseline.reported.identity)
    by_site = [_groups(site, run, then, now) for site in result.sites]
    by_site += [_new_groups(site, now) for site in result.new_sites]
    # OHIF draws from the last site to the first, and stops at one that has no point.
    groups = [group for own in sorted(by_site, key=lambda own: any(map(has_point, own))) for group in own]
    plugins = ", ".join(f"{each.kind} {each.name} ({each.package} {each.version})" for each in result.plugins)
    report = measurement_report(
        now,
        "Optical biopsy sites",
        _algorithm(result, f"plugins: {plugins}", f"recipe: {json.dumps(result.parameters)}"),
        groups,
        earlier=[clip.dicom for clip in then.examination.clips if clip.dicom and result.baseline],
        predecessors=[_predecessor(path, now) for path in predecessors],
    )
    report.ContentSequence.extend(extent_item(each, _study_of(each, then, now)) for each in result.extents)
    report.ContentSequence.extend(detail_items(DatedDetails(next_surveillance=result.next_surveillance)))
    if run.signature:
        verify(report, run.signature, institution)
    save(report, folder / REPORT_FILE)
    if (pdf := folder / PDF_FILE).is_file():
        save(encapsulated_pdf(pdf.read_bytes(), report, now), folder / ENCAPSULATED_PDF_FILE)
    if best := [visit.best_frame for site in result.sites for visit in site.findings]:
        save(key_object_selection(now, "Best frames of optical biopsy sites", best), folder / KEY_OBJECTS_FILE)


def _groups(site: SiteResult, run: Run, then: Evidence, now: Evidence) -> list[Dataset]:
    """OHIF merges a site's groups, and shows the first point among them with every number among them.

    So the best current point comes first; and where only an old mark has a point, no certainty is a number.
    """
    untold = _not_in_current_group(site)
    prior = list(_prior(site, run, then, untold))
    old_point_only = any(map(has_point, prior)) and all(visit.x is None for visit in site.findings)
    current = list(_current(site, run, now, in_words=old_point_only))
    current[0].ContentSequence.extend(map(details_apart, untold))
    return [*current, *prior]


def _new_groups(site: Site, now: Evidence) -> list[Dataset]:
    groups = list(marked_groups(site, now, _found_now(site)))
    groups = groups or [site_group(site, now.study, "current", codes.NOT_SOUGHT, details=_found_now(site))]
    groups[0].ContentSequence.extend(map(details_apart, _not_in_current_group(site)))
    return groups


def _found_now(site: Site | SiteResult) -> DatedDetails | None:
    """Of several specimens the worst, since a reader may take one histology for a site."""
    current = [each for each in site.details if each.current]
    return last_with(current, "histology") or next(iter(current), None)


def _not_in_current_group(site: Site | SiteResult) -> list[DatedDetails]:
    in_group = _found_now(site)
    return [each for each in site.details if each is not in_group]


def _prior(site: SiteResult, run: Run, then: Evidence, untold: list[DatedDetails]) -> Iterator[Dataset]:
    """The site's marks in earlier DICOM examinations. The first of each takes its details off `untold`."""
    earlier = run.baseline.reported
    for mark in _marks(site, earlier):
        frame = then.frame(mark.frame)
        if frame.clip.dicom is None:
            continue
        items = [content.region(frame, mark.point)]
        # Treatment may have removed the marked spot, so a linked baseline's report shows its surroundings too.
        if run.baseline.original and (segment := earlier.segment_of(mark.frame)) != NO_SEGMENT:
            frames = then.frames((np.flatnonzero(earlier.frames.segment == segment) + 1).tolist())
            items += content.images([each for each in frames if each.clip.dicom], codes.SEGMENT_FRAMES)
        first_clip = earlier.past_of(mark.frame).examination.clips[0]
        found_then = [each for each in untold if each.examination == first_clip.sha256 and not each.current]
        if details := last_with(found_then, "histology") or next(iter(found_then), None):
            untold.remove(details)
        yield site_group(site, then.study, "prior", codes.MARKED, *items, details=details)


def _current(site: SiteResult, run: Run, now: Evidence, in_words: bool) -> Iterator[Dataset]:
    details = _found_now(site)
    if site.marks:
        yield from marked_groups(site, now, details)
    elif not site.findings and _marks(site, run.baseline):
        yield site_group(site, now.study, "current", codes.NOT_SEEN, _why_not_seen(site, now), details=details)
    elif not site.findings:
        yield site_group(site, now.study, "current", codes.NOT_SOUGHT, details=details)
    best_first = sorted(site.findings, key=lambda visit: visit.merit, reverse=True)
    # Only an accepted visit is read back as a mark, so that is where the details belong.
    described = max(best_first, key=lambda visit: bool(visit.accepted), default=None)
    for visit in best_first:
        point = None if visit.x is None or visit.y is None else (visit.x, visit.y)
        yield site_group(
            site,
            now.study,
            "current",
            _status(visit),
            *_certainty(visit, run.result, in_words),
            content.region(now.frame(visit.best_frame), point),
            *_marker(visit),
            *content.images(now.frames(range(visit.first_frame, visit.last_frame + 1)), codes.VISIT_FRAMES),
            details=details if visit is described else None,
        )


def _status(visit: Visit) -> Code:
    if visit.accepted:
        return codes.ACCEPTED
    return codes.SEEN if visit.basis.confirmed else codes.UNCONFIRMED


def _study_of(extent: DatedExtent, then: Evidence, now: Evidence) -> str | None:
    """None for an earlier examination that the report cannot cite."""
    if extent.current:
        return now.study.uid
    clips = (clip for clip in then.examination.clips if clip.sha256 == extent.examination)
    return next((clip.dicom.study_uid for clip in clips if clip.dicom), None)


def _certainty(visit: Visit, result: Result, in_words: bool) -> list[Dataset]:
    """A frame that a reviewer chose has none: it rests on their word."""
    if visit.chosen:
        return []
    if in_words:
        return [content.certainty_in_words(visit.confidence)]
    return [content.certainty(visit.confidence, _algorithm(result))]


def _marker(visit: Visit) -> list[Dataset]:
    if visit.chosen:
        return [content.code(codes.BASIS, codes.CHOSEN)]
    if visit.x is None:
        return []
    radius = [content.number(codes.RADIUS, visit.radius, codes.PIXELS)] if visit.radius else []
    return [*radius, content.code(codes.BASIS, codes.BASES[visit.basis])]


def _why_not_seen(site: SiteResult, now: Evidence) -> Dataset:
    """The likeliest frames hang from the reason: as the group's own images, they would be read as the site's."""
    frames = [content.image(now.frame(each.frame), codes.LIKELIEST, "INFERRED FROM") for each in site.likeliest]
    return content.text(codes.WHY_NOT_SEEN, f"{site.why_not_seen} {NOT_SEEN_IS_NOT_GONE}", children=frames)


def _marks(site: SiteResult, baseline: Baseline) -> list[Spot]:
    return [mark for each in baseline.sites if each.tracking_uid == site.tracking_uid for mark in each.marks]


def _algorithm(result: Result, *parameters: str) -> list[Dataset]:
    return content.algorithm(f"{PRODUCT}, method {result.method}", result.evm_version, parameters)


def _predecessor(path: Path, now: Evidence) -> DicomObject:
    with reading(path, "a DICOM report"):
        report = dcmread(path, stop_before_pixels=True)
        check_patient(report, now.patient, path)
        return DicomObject(
            sop_class_uid=report.SOPClassUID,
            sop_instance_uid=report.SOPInstanceUID,
            series_uid=report.SeriesInstanceUID,
            study_uid=report.StudyInstanceUID,
        )
