"""Which of a caller's proposals a listener takes."""

from collections.abc import Iterable

from pydicom.uid import UID, DeflatedExplicitVRLittleEndian
from pynetdicom import build_context, evt
from pynetdicom.association import Association
from pynetdicom.pdu_primitives import SOPClassCommonExtendedNegotiation

from evm_adapters.pacs.classes import ECHO, PLAIN_SYNTAXES, STORAGE

STORAGE_SERVICE = UID("1.2.840.10008.4.2")
STORAGE_ROOT = "1.2.840.10008.5.1.4.1.1."


def take_proposals(association: Association) -> None:
    """Of each proposal take the caller's first syntax that serves: it is nearest to how the caller has the object.

    pynetdicom would go by our order, and so have a lossless picture compressed with loss.
    """
    assert association.requestor.primitive
    taken: dict[UID, list[UID]] = {}
    for proposal in association.requestor.primitive.presentation_context_definition_list:
        if kind := proposal.abstract_syntax:
            chosen = _usable(kind, proposal.transfer_syntax)[:1]
            proposal.transfer_syntax = [*(chosen or proposal.transfer_syntax)]
            if kind in STORAGE or chosen:
                taken.setdefault(kind, list(STORAGE.get(kind, []))).extend(chosen)
    association.acceptor.supported_contexts = [build_context(kind, [*syntaxes]) for kind, syntaxes in taken.items()]


def as_storage(event: evt.Event) -> dict[UID, SOPClassCommonExtendedNegotiation]:
    """pynetdicom aborts at a private or retired class, unless it is told which service that belongs to."""
    services = {}
    for context in event.assoc.acceptor.supported_contexts:
        if (kind := context.abstract_syntax) and _is_stored(kind):
            services[kind] = item = SOPClassCommonExtendedNegotiation()
            item.sop_class_uid, item.service_class_uid = kind, STORAGE_SERVICE
    return services


def _usable(kind: UID, offered: Iterable[UID]) -> list[UID]:
    if kind in STORAGE or kind == ECHO:
        return [syntax for syntax in offered if syntax in STORAGE.get(kind, PLAIN_SYNTAXES)]
    # A PACS gives up forwarding a study at the first object that is refused, so every kind is let in.
    # Only its header is read, for which a deflated object would have to be unpacked whole.
    readable = [each for each in offered if each.is_transfer_syntax and each != DeflatedExplicitVRLittleEndian]
    return readable if _is_stored(kind) else []


def _is_stored(kind: UID) -> bool:
    return kind.is_private or kind.startswith(STORAGE_ROOT) or kind.name.endswith(" Storage")
