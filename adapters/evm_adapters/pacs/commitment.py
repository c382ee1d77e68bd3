"""Storage commitment: the archive's own word that it has taken charge of objects (PS3.4, annex J)."""

from collections.abc import Iterable
from threading import Event

from pydicom import Dataset
from pydicom.uid import UID
from pynetdicom import evt

from evm_adapters.dicom.objects import dataset
from evm_adapters.dicom.placeholders import new_uid

WELL_KNOWN_INSTANCE = UID("1.2.840.10008.1.20.1.1")
REQUEST_COMMITMENT = 1
SUCCESS, INVALID_ARGUMENT = 0x0000, 0x0115


class Commitment:
    """One request, and the report that answers it, on whichever association that comes."""

    def __init__(self, headers: Iterable[Dataset]) -> None:
        references = [
            dataset(ReferencedSOPClassUID=each.SOPClassUID, ReferencedSOPInstanceUID=each.SOPInstanceUID)
            for each in headers
        ]
        self.request = dataset(TransactionUID=new_uid(), ReferencedSOPSequence=references)
        self.answered = Event()
        self.lacking = _instances(references)

    def on_report(self, event: evt.Event) -> tuple[int, None]:
        report = event.event_information
        if report.get("TransactionUID") != self.request.TransactionUID:
            return INVALID_ARGUMENT, None
        failed = _instances(report.get("FailedSOPSequence", []))
        self.lacking -= _instances(report.get("ReferencedSOPSequence", [])) - failed
        self.answered.set()
        return SUCCESS, None


def _instances(references: Iterable[Dataset]) -> set[str]:
    return {each.get("ReferencedSOPInstanceUID") for each in references}
