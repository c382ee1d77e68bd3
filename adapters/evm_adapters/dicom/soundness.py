"""Whether a structured report is undamaged. pydicom reads past damage, and gives a tree with fewer items."""

from pydicom import Dataset
from pydicom.dataelem import RawDataElement

from evm_adapters.dicom.fragments import UNDEFINED_LENGTH

ITEM_GROUP = 0xFFFE
VALUES = {
    "TEXT": "TextValue",
    "CODE": "ConceptCodeSequence",
    "UIDREF": "UID",
    "PNAME": "PersonName",
    "DATE": "Date",
    "TIME": "Time",
    "DATETIME": "DateTime",
    "NUM": "ConceptNameCodeSequence",
    "CONTAINER": "ContinuityOfContent",
    "IMAGE": "ReferencedSOPSequence",
    "COMPOSITE": "ReferencedSOPSequence",
    "WAVEFORM": "ReferencedSOPSequence",
    "SCOORD": "GraphicData",
    "SCOORD3D": "GraphicData",
    "TCOORD": "TemporalRangeType",
    "TABLE": "TabulatedValuesSequence",
}
"""Each type of content item, and an attribute that it must have (PS3.3, C.17.3)."""


def check_sound(report: Dataset) -> None:
    """Raises ValueError. Call it before any value is used, while pydicom still knows each element's stated length."""
    _check_elements(report)
    if not report.get("ContentSequence"):
        raise ValueError("no content tree")
    _check_items(report)


def _check_elements(parent: Dataset) -> None:
    for tag in list(parent.keys()):
        stored = parent.get_item(tag)
        if tag.group == ITEM_GROUP:
            raise ValueError("an item stands outside its sequence")
        if isinstance(stored, RawDataElement) and stored.length not in (len(stored.value or b""), UNDEFINED_LENGTH):
            raise ValueError("an element is longer than what holds it")
        if parent[tag].VR == "SQ":
            for item in parent[tag].value:
                _check_elements(item)


def _check_items(parent: Dataset) -> None:
    for item in parent.get("ContentSequence", []):
        by_reference = "ReferencedContentItemIdentifier" in item
        if not by_reference and VALUES.get(item.get("ValueType"), "ReferencedContentItemIdentifier") not in item:
            raise ValueError("a content item has no value")
        _check_items(item)
