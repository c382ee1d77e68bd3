"""Marks as a structured report, so that a baseline can be rebuilt from a PACS alone."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError
from pydicom import Dataset, dcmread
from pydicom.misc import is_dicom

from evm_adapters.dicom import codes, content
from evm_adapters.dicom.details import detail_items, extent_item, organ_code, read_details, read_extent
from evm_adapters.dicom.documents import measurement_report
from evm_adapters.dicom.evidence import Evidence, gather_evidence
from evm_adapters.dicom.header import identity_of
from evm_adapters.dicom.objects import is_own, reading, save
from evm_adapters.dicom.placeholders import PLACEHOLDER_PATIENT
from evm_adapters.dicom.soundness import check_sound
from evm_platform.base.errors import EvmError, explain
from evm_platform.baseline.model import Baseline
from evm_platform.baseline.sites import Site
from evm_platform.details.model import DatedDetails
from evm_platform.examination import open_examination
from evm_platform.examination.clips import ExaminationInfo
from evm_platform.examination.identity import Code, Identity, Patient, Study
from evm_platform.pipeline.mark.marks import Mark
from evm_platform.pipeline.retarget.results import SiteResult
from evm_platform.registry.host import Host

MAX_REPORT_BYTES = 20_000_000
UNREVIEWED = {codes.SEEN.value, codes.UNCONFIRMED.value}
STATUSES = UNREVIEWED | {each.value for each in (codes.MARKED, codes.ACCEPTED, codes.NOT_SEEN, codes.NOT_SOUGHT)}
POINTS_TO_CENTRE = {"POINT": 1, "CIRCLE": 1, "ELLIPSE": 4}
"""The centre of each shape is the mean of this many of its first points."""


def write_marks_report(baseline: Baseline, path: Path, host: Host) -> None:
    """Write the marks. An examination that is not DICOM is wrapped beside them, as NAME-evidence-NUMBER.dcm."""
    if not any(site.marks for site in baseline.sites):
        raise EvmError("There are no marks to write as a report. Give some with --sites.")
    info = baseline.examination
    evidence = Evidence.of(info, baseline.identity)
    _check_replaceable(path, evidence)
    if not all(clip.dicom for clip in info.clips):
        examination = open_examination(info.location, host, info.stills_fps) if info.location else None
        examination = examination and examination.as_read_for(info)
        if examination is None or examination.info.frames != info.frames:
            raise EvmError("Marks as DICOM need the examination's files, unchanged. Index it from its files again.")
        evidence = gather_evidence(examination, baseline.identity, path.parent, f"{path.stem}-evidence")
    groups = [group for site in baseline.sites for group in marked_groups(site, evidence, *site.details[-1:])]
    report = measurement_report(evidence, "Optical biopsy marks", [], groups)
    report.ContentSequence.extend(extent_item(each, evidence.study.uid) for each in baseline.extents)
    save(report, path)


def marked_groups(
    site: Site | SiteResult, evidence: Evidence, details: DatedDetails | None = None
) -> Iterator[Dataset]:
    """One for each of its marks in the current examination. The first has the details."""
    for number, mark in enumerate(site.marks):
        region = content.region(evidence.frame(mark.frame), mark.point)
        yield site_group(site, evidence.study, "current", codes.MARKED, region, details=None if number else details)


def site_group(
    site: Site | SiteResult,
    study: Study,
    time_point: str,
    status: Code,
    *items: Dataset,
    details: DatedDetails | None = None,
) -> Dataset:
    region = organ_code(details) or study.region
    children = [
        content.text(codes.TIME_POINT, time_point, content.CONTEXT),
        *([content.code(codes.FINDING_SITE, region, content.MODIFIER)] if region else []),
        *items,
        *(detail_items(details) if details else []),
        content.code(codes.STATUS, status),
    ]
    return content.group(site.name, site.tracking_uid, codes.BIOPSY_SITE, children)


def read_marks_report(path: Path, examination: ExaminationInfo, identity: Identity) -> list[Mark]:
    """The marks that a TID 1500 report, ours or another product's, places on this examination."""
    if path.stat().st_size > MAX_REPORT_BYTES:
        raise EvmError(f"{path} is over the limit of {MAX_REPORT_BYTES // 10**6} MB for marks. Is it the video?")
    evidence = Evidence.of(examination, identity)
    clips = {uids.sop_instance_uid: position for position, uids in enumerate(evidence.objects)}
    marks = []
    with reading(path, "a DICOM structured report"):
        report = _read_whole(path)
        check_patient(report, evidence.patient, path)
        extent = read_extent(report, {uids.study_uid for uids in evidence.objects})
        for group, place in _marked_places(report):
            marked = _instance(place).ReferencedSOPInstanceUID
            if marked in clips:
                # Only our groups have a status. Another product's pathology or comment may mean anything.
                details = read_details(group) if _code(group, codes.STATUS) else {}
                marks.append(_mark(group, place, evidence, clips[marked], path, details | extent))
            elif _listed_instances(report).get(marked) == evidence.study.uid:
                raise EvmError(f"{path} marks an object of this study that the source lacks. Give the whole study.")
    if not marks:
        raise EvmError(f"{path} holds no marks on this examination. Give the marks that were made on it.")
    return marks


def holds_marks(instance: Dataset) -> bool:
    """Whether an object is a report whose purpose is to mark optical biopsy sites. Our reports of visits are not."""
    if is_own(instance) and any(_code(group, codes.STATUS) != codes.MARKED.value for group in _groups(instance)):
        return False
    findings = [item for group, _ in _marked_places(instance) for item in content.named(group, codes.FINDING)]
    meanings = {code.get("CodeMeaning", "").casefold() for item in findings for code in item.ConceptCodeSequence}
    return codes.BIOPSY_SITE.meaning.casefold() in meanings


def marked_instances(instance: Dataset) -> set[str]:
    """The SOP Instance UIDs of the objects that a report marks."""
    return {_instance(place).ReferencedSOPInstanceUID for _, place in _marked_places(instance)}


def check_patient(report: Dataset, patient: Patient, path: Path) -> None:
    named = identity_of(report).patient or PLACEHOLDER_PATIENT
    if conflict := named.conflict(patient):
        raise EvmError(f"{path} and the examination belong to different patients ({conflict}). Check both.")


def _check_replaceable(path: Path, evidence: Evidence) -> None:
    if not path.is_file() or not path.stat().st_size:
        return
    with reading(path, "a file of marks"):
        old = dcmread(path, stop_before_pixels=True) if is_dicom(path) else None
        if old is None or not holds_marks(old):
            raise EvmError(f"{path} exists and holds something other than marks. Name another file for the report.")
        patient = identity_of(old).patient or PLACEHOLDER_PATIENT
        if patient.conflict(evidence.patient) or old.StudyInstanceUID != evidence.study.uid:
            raise EvmError(f"{path} holds the marks of another patient or study. Name another file for the report.")


def _read_whole(path: Path) -> Dataset:
    """A report with one site missing looks like any other, so whatever might hide a mark is refused."""
    report = dcmread(path, stop_before_pixels=True)
    check_sound(report)
    sections = content.named(report, codes.MEASUREMENTS)
    containers = [
        item for each in sections for item in each.get("ContentSequence", []) if item.ValueType == "CONTAINER"
    ]
    if len(containers) != len(_groups(report)) or not all(group.get("ContentSequence") for group in containers):
        raise ValueError("a group is nameless or empty")
    if is_own(report) and not all(_code(group, codes.STATUS) in STATUSES for group in containers):
        raise ValueError("a group has no status")
    listed = _listed_instances(report)
    if is_own(report) and any(
        _instance(place).ReferencedSOPInstanceUID not in listed for _, place in _marked_places(report)
    ):
        raise ValueError("a mark refers to an object that is not among the evidence")
    return report


def _groups(report: Dataset) -> list[Dataset]:
    return [
        group for section in content.named(report, codes.MEASUREMENTS) for group in content.named(section, codes.GROUP)
    ]


def _marked_places(report: Dataset) -> Iterator[tuple[Dataset, Dataset]]:
    """Each group with each of its points, or with its first image if it has none."""
    for group in _groups(report):
        # What the algorithm saw is no mark until a reviewer has accepted it.
        if _code(group, codes.STATUS) not in UNREVIEWED:
            items = group.get("ContentSequence", [])
            points, images = ([item for item in items if item.ValueType == kind] for kind in ("SCOORD", "IMAGE"))
            yield from ((group, place) for place in points or images[:1])


def _instance(place: Dataset) -> Dataset:
    image = place.ContentSequence[0] if place.ValueType == "SCOORD" else place
    return image.ReferencedSOPSequence[0]


def _listed_instances(report: Dataset) -> dict[str, str]:
    """The objects that a report lists as its evidence, each with its study."""
    return {
        instance.ReferencedSOPInstanceUID: study.StudyInstanceUID
        for keyword in ("PertinentOtherEvidenceSequence", "CurrentRequestedProcedureEvidenceSequence")
        for study in report.get(keyword, [])
        for series in study.ReferencedSeriesSequence
        for instance in series.ReferencedSOPSequence
    }


def _mark(group: Dataset, place: Dataset, evidence: Evidence, clip: int, path: Path, details: dict[str, Any]) -> Mark:
    name = next((item.TextValue.strip() for item in content.named(group, codes.TRACKING_NAME)), "")
    tracking_uid = next((str(item.UID) for item in content.named(group, codes.TRACKING_UID)), None)
    last = evidence.examination.clips[clip].frames
    # A reference that names no frame means all of them.
    frames = np.atleast_1d(_instance(place).get("ReferencedFrameNumber") or np.arange(1, last + 1))
    if len(frames) != 1 or not 1 <= frames[0] <= last:
        raise EvmError(f"{path}: a mark of site '{name}' must name one frame, from 1 to {last}.")
    x = y = None
    if place.ValueType == "SCOORD":
        if place.GraphicType not in POINTS_TO_CENTRE:
            raise EvmError(f"{path}: site '{name}' is a {place.GraphicType}. Mark it as a point, circle or ellipse.")
        points = np.reshape(place.GraphicData, (-1, 2))[: POINTS_TO_CENTRE[place.GraphicType]]
        x, y = np.round(points.mean(axis=0) - content.PIXEL_CENTRE, 3).tolist()
    frame = evidence.frames_before[clip] + int(frames[0])
    try:
        return Mark(site=name, frame=frame, x=x, y=y, tracking_uid=tracking_uid, **details)
    except ValidationError as error:
        raise EvmError(f"{path}: {explain(error)}.") from None


def _code(group: Dataset, name: Code) -> str | None:
    return next((item.ConceptCodeSequence[0].CodeValue for item in content.named(group, name)), None)
