"""A site's details and a Barrett's segment as content items, and back."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from pydicom import Dataset

from evm_adapters.dicom import codes, content
from evm_adapters.dicom.objects import DATE
from evm_platform.details.model import DatedDetails, DatedExtent, Details
from evm_platform.details.terms import diagnosis_named, organ_named
from evm_platform.examination.identity import Code

NAMES = {
    "organ": codes.private("ORGAN", "Organ"),
    "distance_cm": codes.private("DISTANCE", "Distance from the incisors or the anus"),
    "clock": codes.private("CLOCK", "Clock position"),
    "size_mm": codes.standard("103339001", "Long axis", "SCT"),
    "paris": codes.private("PARIS", "Paris class"),
    "specimen": codes.standard("121041", "Specimen Identifier"),
    "histology": codes.standard("111042", "Pathology"),
    "treatment": codes.private("TREATMENT", "Treatment"),
    "note": codes.standard("121106", "Comment"),
    "next_surveillance": codes.standard("111054", "Recommended Follow-up Date"),
}
CENTIMETRES = codes.standard("cm", "cm", "UCUM")
UNITS = {
    "distance_cm": CENTIMETRES,
    "clock": codes.standard("{oclock}", "o'clock", "UCUM"),
    "size_mm": codes.standard("mm", "mm", "UCUM"),
}
STANDARD_TERMS = {
    "oesophagus": codes.standard("32849002", "Esophagus", "SCT"),
    "stomach": codes.standard("69695003", "Stomach", "SCT"),
    "duodenum": codes.standard("38848004", "Duodenum", "SCT"),
    "ileum": codes.standard("34516001", "Ileum", "SCT"),
    "caecum": codes.standard("32713005", "Cecum", "SCT"),
    "colon": codes.standard("71854001", "Colon", "SCT"),
    "ascending colon": codes.standard("9040008", "Ascending colon", "SCT"),
    "transverse colon": codes.standard("485005", "Transverse colon", "SCT"),
    "descending colon": codes.standard("32622004", "Descending colon", "SCT"),
    "sigmoid colon": codes.standard("60184004", "Sigmoid colon", "SCT"),
    "rectum": codes.standard("34402009", "Rectum", "SCT"),
    "normal": codes.standard("17621005", "Normal", "SCT"),
    "tubular adenoma": codes.standard("444408007", "Tubular adenoma", "SCT"),
    "adenocarcinoma": codes.standard("1187332001", "Adenocarcinoma", "SCT"),
    "squamous cell carcinoma": codes.standard("1162767002", "Squamous cell carcinoma", "SCT"),
}
"""Each meaning is a spelling that `Details` reads."""

STUDY_DATE = codes.standard("111060", "Study Date")
STUDY_UID = codes.standard("110180", "Study Instance UID")
EARLIER = codes.private("EARLIER", "Found in an earlier examination")
FURTHER = codes.private("FURTHER", "Further finding in this examination")
SEGMENT = codes.private("BARRETTS", "Barrett's segment")
PRAGUE_C = codes.private("PRAGUE-C", "Prague C, the circumferential extent")
PRAGUE_M = codes.private("PRAGUE-M", "Prague M, the maximal extent")
JUNCTION = codes.private("JUNCTION-DEPTH", "Distance of the gastro-oesophageal junction from the incisors")


def organ_code(details: Details | None) -> Code | None:
    """A standard one only."""
    organ = details and details.organ and organ_named(details.organ)
    return STANDARD_TERMS.get(organ or "")


def detail_items(details: DatedDetails) -> list[Dataset]:
    return [*_date(details.date), *(_item(column, value) for column, value in details.known.items())]


def details_apart(details: DatedDetails) -> Dataset:
    """For a finding without a group: its examination's pictures cannot be cited, or the group holds another."""
    return content.container(FURTHER if details.current else EARLIER, detail_items(details))


def extent_item(extent: DatedExtent, study_uid: str | None) -> Dataset:
    lengths = dict(zip((PRAGUE_C, PRAGUE_M), extent.lengths or (), strict=False)) | {JUNCTION: extent.junction_cm}
    numbers = [content.number(name, value, CENTIMETRES) for name, value in lengths.items() if value is not None]
    study = [content.uid(STUDY_UID, study_uid)] if study_uid else []
    return content.container(SEGMENT, [*study, *_date(extent.date), *numbers])


def read_details(group: Dataset) -> dict[str, Any]:
    """By column, as `Details` takes them."""
    return {column: _value(item) for column, name in NAMES.items() for item in content.named(group, name)}


def read_extent(report: Dataset, study_uids: Collection[str]) -> dict[str, Any]:
    """That of the examination in these studies, by column."""
    found: dict[str, Any] = {}
    for segment in content.named(report, SEGMENT):
        if any(item.UID in study_uids for item in content.named(segment, STUDY_UID)):
            found |= _extent_columns(segment)
    return found


def _extent_columns(segment: Dataset) -> Mapping[str, Any]:
    circular, longest, junction = (
        next(map(_value, content.named(segment, name)), None) for name in (PRAGUE_C, PRAGUE_M, JUNCTION)
    )
    return {"prague": circular and f"C{circular} M{longest}", "junction_cm": junction}


def _date(dicom_date: str) -> Iterator[Dataset]:
    if re.fullmatch(DATE, dicom_date):
        yield content.date(STUDY_DATE, dicom_date, content.CONTEXT)


def _item(column: str, value: Any) -> Dataset:
    name = NAMES[column]
    if column in UNITS:
        return content.number(name, value, UNITS[column])
    if column == "next_surveillance":
        return content.date(name, f"{value:%Y%m%d}")
    coded = _coded(column, value)
    return content.code(name, coded) if coded else content.text(name, value)


def _coded(column: str, value: str) -> Code | None:
    if column == "paris":
        return codes.private(value, value)
    if column == "organ" and organ_named(value):
        return STANDARD_TERMS.get(value) or codes.private(value.upper().split()[-1], value)
    if column == "histology" and (diagnosis := diagnosis_named(value)):
        return STANDARD_TERMS.get(value) or codes.private(diagnosis.short, value)
    return None


def _value(item: Dataset) -> str:
    match item.ValueType:
        case "NUM":
            measured = item.MeasuredValueSequence[0]
            return f"{measured.NumericValue} {measured.MeasurementUnitsCodeSequence[0].CodeMeaning}"
        case "CODE":
            return str(item.ConceptCodeSequence[0].CodeMeaning)
        case "DATE":
            return f"{item.Date[:4]}-{item.Date[4:6]}-{item.Date[6:]}"
    return str(item.TextValue)
