"""Whole documents: the measurement report (TID 1500) and the key object selection (TID 2010)."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from pydicom import Dataset
from pydicom.uid import ComprehensiveSRStorage, KeyObjectSelectionDocumentStorage

from evm_adapters.dicom import codes, content
from evm_adapters.dicom.evidence import Evidence
from evm_adapters.dicom.objects import PRODUCT, code_sequence, dataset, new_object
from evm_adapters.dicom.placeholders import derived_uid, new_uid
from evm_platform.examination.clips import DicomObject
from evm_platform.examination.identity import Code, Patient, Study
from evm_platform.pipeline.retarget.results import Signature

REPORT_SERIES, KEY_OBJECT_SERIES = 901, 902
MAX_PERSON_NAME = 64
NO_INSTITUTION = "Not stated"
"""DICOM demands the organisation of whoever verifies a report."""


def measurement_report(
    evidence: Evidence,
    description: str,
    algorithm: Sequence[Dataset],
    groups: Sequence[Dataset],
    earlier: Sequence[DicomObject] = (),
    predecessors: Sequence[DicomObject] = (),
) -> Dataset:
    """An unverified report. `earlier` holds the objects of another examination that they cite."""
    _state_templates(groups)
    report = _document(
        evidence.patient,
        evidence.study,
        ComprehensiveSRStorage,
        codes.MEASUREMENT_REPORT,
        Modality="SR",
        SeriesNumber=REPORT_SERIES,
        SeriesDescription=description,
        ContentTemplateSequence=_template("1500"),
        CompletionFlag="COMPLETE",
        VerificationFlag="UNVERIFIED",
        PreliminaryFlag="PRELIMINARY",
        PerformedProcedureCodeSequence=code_sequence(codes.ENDOSCOPY),
        CodingSchemeIdentificationSequence=[
            dataset(CodingSchemeDesignator=codes.PRIVATE_SCHEME, CodingSchemeName=f"Private codes of {PRODUCT}")
        ],
        CurrentRequestedProcedureEvidenceSequence=_by_study(evidence.objects),
        ContentSequence=[
            content.code(codes.LANGUAGE, codes.ENGLISH, content.MODIFIER),
            *_observer(),
            content.code(codes.PROCEDURE_REPORTED, codes.IMAGING_PROCEDURE, content.MODIFIER),
            content.container(codes.MEASUREMENTS, [*algorithm, *groups]),
            *_losses(evidence),
        ],
    )
    if others := [each for each in earlier if each not in evidence.objects]:
        report.PertinentOtherEvidenceSequence = _by_study(others)
    if predecessors:
        report.PredecessorDocumentsSequence = _by_study(predecessors)
    return report


def verify(report: Dataset, signature: Signature, institution: str) -> None:
    """The person becomes the verifying observer. The software stays the observer of what it measured."""
    observer = dataset(
        VerifyingObserverName=_person_name(signature),
        VerifyingObserverIdentificationCodeSequence=[],
        VerifyingOrganization=institution.strip() or NO_INSTITUTION,
        VerificationDateTime=f"{signature.time:%Y%m%d%H%M%S%z}",
    )
    report.update(dataset(VerificationFlag="VERIFIED", PreliminaryFlag="FINAL", VerifyingObserverSequence=[observer]))


def key_object_selection(evidence: Evidence, description: str, frames: Iterable[int]) -> Dataset:
    """Points a viewer to one or more frames of the examination."""
    references = evidence.frames(frames)
    objects, items = [each.uids for each in references], content.images(references, name=None)
    return selection_of(evidence.patient, evidence.study, codes.OF_INTEREST, description, objects, items)


def selection_of(
    patient: Patient, study: Study, title: Code, description: str, objects: Iterable[DicomObject], items: list[Dataset]
) -> Dataset:
    """A key object selection whose `items` refer to the `objects`."""
    return _document(
        patient,
        study,
        KeyObjectSelectionDocumentStorage,
        title,
        Modality="KO",
        SeriesNumber=KEY_OBJECT_SERIES,
        SeriesDescription=description,
        ContentTemplateSequence=_template("2010"),
        CurrentRequestedProcedureEvidenceSequence=_by_study(objects),
        ContentSequence=[*_observer(), content.text(codes.KEY_OBJECT_DESCRIPTION, description), *items],
    )


def has_point(group: Dataset) -> bool:
    return any(item.ValueType == "SCOORD" for item in group.ContentSequence)


def _document(patient: Patient, study: Study, sop_class: str, title: Code, **attributes: Any) -> Dataset:
    uids = DicomObject(sop_class_uid=sop_class, sop_instance_uid=new_uid(), series_uid=new_uid(), study_uid=study.uid)
    document = new_object(
        patient,
        study,
        uids,
        InstanceNumber=1,
        ReferencedPerformedProcedureStepSequence=[],
        ValueType="CONTAINER",
        ConceptNameCodeSequence=code_sequence(title),
        ContinuityOfContent="SEPARATE",
        **attributes,
    )
    document.ContentDate, document.ContentTime = document.InstanceCreationDate, document.InstanceCreationTime
    return document


def _person_name(signature: Signature) -> str:
    """A name whose parts are not known stands whole as the family name. Some readers count its length in bytes."""
    parts = (signature.family_name, signature.given_name) if signature.family_name else (signature.name, "")
    family, given = (re.sub(r"[\\^=]", " ", part).split() for part in parts)
    name = f"{' '.join(family)}^{' '.join(given)}"
    if len(name.encode()) > MAX_PERSON_NAME:
        name = f"{' '.join(family)}^{' '.join(f'{word[0]}.' for word in given)}"
    return name.encode()[:MAX_PERSON_NAME].decode(errors="ignore").rstrip("^ ")


def _state_templates(groups: Sequence[Dataset]) -> None:
    """A group with a point follows TID 1410, and any other TID 1501."""
    for group in groups:
        group.ContentTemplateSequence = _template("1410" if has_point(group) else "1501")


def _losses(evidence: Evidence) -> list[Dataset]:
    items = [content.text(codes.SOURCE_DAMAGE, loss) for loss in evidence.examination.losses]
    return [content.container(codes.EVALUATIONS, items)] if items else []


def _observer() -> list[Dataset]:
    return [
        content.code(codes.OBSERVER_TYPE, codes.DEVICE, content.CONTEXT),
        content.uid(codes.DEVICE_UID, derived_uid(PRODUCT)),
        content.text(codes.DEVICE_NAME, PRODUCT, content.CONTEXT),
    ]


def _template(identifier: str) -> list[Dataset]:
    return [dataset(MappingResource="DCMR", TemplateIdentifier=identifier)]


def _by_study(objects: Iterable[DicomObject]) -> list[Dataset]:
    studies: dict[str, dict[str, list[Dataset]]] = defaultdict(lambda: defaultdict(list))
    for each in dict.fromkeys(objects):
        studies[each.study_uid][each.series_uid].append(content.instance_reference(each))
    return [
        dataset(
            StudyInstanceUID=study,
            ReferencedSeriesSequence=[
                dataset(SeriesInstanceUID=uid, ReferencedSOPSequence=instances) for uid, instances in series.items()
            ],
        )
        for study, series in studies.items()
    ]
