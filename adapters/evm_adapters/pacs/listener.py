"""Listeners that admit only listed callers: for the node, for a C-MOVE, and for a storage commitment's report."""

import logging
import socket
import sqlite3
import threading
from collections.abc import Callable, Sequence
from ipaddress import ip_address
from pathlib import Path
from typing import Any, Self, cast

from pydicom import Dataset
from pynetdicom import AE, evt
from pynetdicom.dimse_primitives import C_STORE
from pynetdicom.transport import AssociationServer, ThreadedAssociationServer

from evm_adapters.configuration import Caller, Tls
from evm_adapters.dicom.objects import dataset
from evm_adapters.pacs.classes import COMMITMENT, ECHO, PLAIN_SYNTAXES
from evm_adapters.pacs.client import UnavailableError
from evm_adapters.pacs.commitment import Commitment
from evm_adapters.pacs.negotiation import as_storage, take_proposals
from evm_adapters.pacs.security import tls_context
from evm_adapters.pacs.streaming import MAX_PDU_BYTES, IncomingObject, Intake, streaming
from evm_platform.base.errors import EvmError

SUCCESS, OUT_OF_RESOURCES, CANNOT_UNDERSTAND = 0x0000, 0xA700, 0xC000
UNKNOWN_CALLER = 0x01, 0x01, 0x03
"""Rejected for good, by the service user, because the calling AE title is not recognised."""
SILENCE_SECONDS = 60
PARTING_SECONDS = 5
AWAITING_REQUEST, INVALID_PDU = "Sta2", "Evt19"
"""A state and an event of the upper layer's state machine (PS3.8, 9.2)."""

Refusal = Callable[[str, str], None]
"""Told who was refused, and why."""

log = logging.getLogger("evm")


def log_refusal(caller: str, problem: str) -> None:
    log.warning("Refused %s: %s", caller, problem)


class StoreHandler:
    """Answers a C-STORE with success only once `keep(file, caller)` has returned."""

    def __init__(self, keep: Callable[[Path, str], None], refused: Refusal = log_refusal) -> None:
        self._keep, self._refused = keep, refused
        self.problem = ""

    def __call__(self, event: evt.Event) -> Dataset:
        incoming = cast(IncomingObject, cast(C_STORE, event.request).DataSet)
        caller, path = "@".join(_peer(event)), None
        try:
            path = incoming.finish()
            self._keep(path, caller)
        except (EvmError, OSError, sqlite3.Error) as error:
            self.problem = str(error).replace(str(path), "The object")
            self._refused(caller, self.problem)
            comment = self.problem.encode("ascii", "replace").decode().replace("\\", "/")[:64]
            status = CANNOT_UNDERSTAND if isinstance(error, EvmError) else OUT_OF_RESOURCES
            return dataset(Status=status, ErrorComment=comment)
        finally:
            incoming.discard()
        return dataset(Status=SUCCESS)


class _Door:
    """Listens inside a `with` block. With no callers listed, any program on this machine may call."""

    def __init__(
        self,
        entity: AE,
        address: tuple[str, int],
        callers: Sequence[Caller],
        tls: Tls,
        handlers: list[Any],
        refused: Refusal = log_refusal,
    ) -> None:
        self._callers, self._refused = callers, refused
        self._tls = tls_context(tls, server=True) if tls.certificate else None
        entity.require_called_aet, entity.maximum_pdu_size = True, MAX_PDU_BYTES
        entity.network_timeout = entity.acse_timeout = SILENCE_SECONDS
        entity.add_supported_context(ECHO, list(PLAIN_SYNTAXES))
        handlers = [
            *handlers,
            (evt.EVT_REQUESTED, self._check),
            (evt.EVT_REJECTED, self._note_rejection),
            (evt.EVT_FSM_TRANSITION, self._note_invalid_request),
        ]
        try:
            self._server = cast(_Server, entity.make_server(address, evt_handlers=handlers, server_class=_Server))
        except OSError as error:
            problem = f"Cannot listen on {address[0]}:{address[1]}: {error.strerror}. Choose another."
            raise UnavailableError(problem) from None
        self._server.admit = self._admit
        self.thread = threading.Thread(target=self._server.serve_forever, args=(0.1,), daemon=True)

    def __enter__(self) -> Self:
        self.thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._server.stop()

    def _admit(self, connection: socket.socket, address: str) -> socket.socket | None:
        """Nothing is read from an address that is not listed."""
        try:
            if not self._allows(address):
                raise OSError("its address is not among the callers")
            connection.settimeout(SILENCE_SECONDS)
            return self._tls.wrap_socket(connection, server_side=True) if self._tls else connection
        except OSError as error:
            self._refused(address, str(error))
            return None

    def _check(self, event: evt.Event) -> None:
        ae_title, address = _peer(event)
        if not self._allows(address, ae_title):
            event.assoc.acse.send_reject(*UNKNOWN_CALLER)
            self._refused(f"{ae_title}@{address}", "its AE title is not among the callers")
            event.assoc.kill()

    def _note_rejection(self, event: evt.Event) -> None:
        rejection = event.assoc.acceptor.primitive
        assert rejection
        self._refused("@".join(_peer(event)), rejection.reason_str.lower())

    def _note_invalid_request(self, event: evt.Event) -> None:
        if (event.current_state, event.fsm_event) == (AWAITING_REQUEST, INVALID_PDU):
            self._refused(event.assoc.requestor.address, "its request is not valid DICOM")

    def _allows(self, address: str, ae_title: str | None = None) -> bool:
        peer = ip_address(address)
        peer = getattr(peer, "ipv4_mapped", None) or peer
        if not self._callers:
            return peer.is_loopback
        return any(peer in each.address and ae_title in (None, each.ae_title) for each in self._callers)


class Listener(_Door):
    """A storage SCP."""

    def __init__(
        self,
        ae_title: str,
        address: tuple[str, int],
        callers: Sequence[Caller],
        tls: Tls,
        intake: Intake,
        store: StoreHandler,
        max_associations: int = 8,
        refused: Refusal = log_refusal,
    ) -> None:
        entity = AE(ae_title)
        entity.maximum_associations = max_associations
        handlers = [
            *streaming(intake, SILENCE_SECONDS),
            (evt.EVT_REQUESTED, lambda event: take_proposals(event.assoc)),
            (evt.EVT_SOP_COMMON, as_storage),
            (evt.EVT_C_STORE, store),
        ]
        super().__init__(entity, address, callers, tls, handlers, refused)


class CommitmentListener(_Door):
    """Takes a storage commitment's report, for which most archives open an association of their own."""

    def __init__(
        self, ae_title: str, address: tuple[str, int], callers: Sequence[Caller], tls: Tls, commitment: Commitment
    ) -> None:
        entity = AE(ae_title)
        entity.add_supported_context(COMMITMENT, list(PLAIN_SYNTAXES), scu_role=True, scp_role=True)
        handlers = [*streaming(None, SILENCE_SECONDS), (evt.EVT_N_EVENT_REPORT, commitment.on_report)]
        super().__init__(entity, address, callers, tls, handlers)

    def __exit__(self, *error: object) -> None:
        """The archive is still waiting for our reply, and would report again without it."""
        for association in self._server.active_associations:
            association.join(PARTING_SECONDS)
        super().__exit__(*error)


class _Server(ThreadedAssociationServer):
    """Shakes hands in each connection's own thread. pynetdicom would let one silent caller hold up the others."""

    admit: Callable[[socket.socket, str], socket.socket | None]
    daemon_threads = True

    def process_request_thread(self, request: Any, client_address: Any) -> None:
        if connection := self.admit(request, client_address[0]):
            super().process_request_thread(connection, client_address)
        else:
            request.close()

    def stop(self) -> None:
        super(AssociationServer, self).shutdown()
        self.server_close()
        for association in self.active_associations:
            association.abort()


def _peer(event: evt.Event) -> tuple[str, str]:
    """The other side's AE title and address."""
    association, request = event.assoc, event.assoc.requestor.primitive
    assert request
    if association.is_acceptor:
        return request.calling_ae_title, association.requestor.address
    return request.called_ae_title, association.acceptor.address
