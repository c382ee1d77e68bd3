"""Makes an association use little memory, whatever the size of an object.

pynetdicom's own chunked modes do not suffice: it queues a whole file when the network is slower than the disk, and
receives into the system's temporary folder with no limit, dropping the connection when that disk is full.
"""

import os
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from shutil import disk_usage
from typing import IO, Any

from pydicom.filewriter import write_file_meta_info
from pynetdicom import _config, evt
from pynetdicom.association import Association
from pynetdicom.dimse import DIMSEServiceProvider
from pynetdicom.dimse_messages import C_STORE_RQ, DIMSEMessage
from pynetdicom.dsutils import create_file_meta
from pynetdicom.pdu_primitives import P_DATA

MAX_PDU_BYTES = 1 << 20
MAX_MESSAGE_BYTES = 16 << 20
"""For anything but an object that is being stored."""
QUEUED_PDUS = 64
ASSOCIATE_PDUS, AE_TITLES = (1, 2), slice(10, 42)
"""The types of an association's request and acceptance, and where both hold the two titles (PS3.8, 9.3.2)."""

_config.STORE_SEND_CHUNKED_DATASET = True
# Its logging would format every query and answer, names included.
_config.LOG_HANDLER_LEVEL = "none"
_config.LOG_REQUEST_IDENTIFIERS = _config.LOG_RESPONSE_IDENTIFIERS = False


@dataclass(frozen=True)
class Intake:
    """Where objects are received, and within which limits."""

    folder: Path
    max_bytes: int
    min_free_bytes: int = 0


class IncomingObject(BytesIO):
    """Takes the place of a message's buffer, and writes a stored object to a DICOM file instead."""

    def __init__(self, association: Association, message: DIMSEMessage, intake: Intake | None) -> None:
        super().__init__()
        self._association, self._message, self._intake = association, message, intake
        self._file: IO[bytes] | None = None
        self._size = 0
        self._problem = ""

    def write(self, data: Any) -> int:
        self._size += len(data)
        if self._intake is None or not isinstance(self._message, C_STORE_RQ):
            if self._size > MAX_MESSAGE_BYTES:
                raise ValueError("oversized message")
            return super().write(data)
        if not self._problem:
            try:
                self._store(self._intake, data)
            except OSError as error:
                # The rest is read and dropped, so that the sender gets a status rather than a broken connection.
                self._problem = error.strerror or str(error)
                self.discard()
        return len(data)

    def finish(self) -> Path:
        """The whole file, which the caller may move away."""
        if self._file is None:
            raise OSError(self._problem or "The object is empty")
        self._file.close()
        return Path(self._file.name)

    def discard(self) -> None:
        if file := self._file:
            self._file = None
            file.close()  # Windows deletes no open file.
            Path(file.name).unlink(missing_ok=True)

    def __del__(self) -> None:
        """A message that no handler takes must leave no file behind."""
        self.discard()

    def _store(self, intake: Intake, data: bytes) -> None:
        if self._size > intake.max_bytes:
            raise OSError(f"The object is over the limit of {intake.max_bytes // 10**6} MB")
        if disk_usage(intake.folder).free < intake.min_free_bytes + len(data):
            raise OSError("The disk is full")
        if self._file is None:
            command, contexts = self._message.command_set, self._association.accepted_contexts
            context = next(each for each in contexts if each.context_id == self._message.context_id)
            meta = create_file_meta(
                sop_class_uid=command.AffectedSOPClassUID,
                sop_instance_uid=command.AffectedSOPInstanceUID,
                transfer_syntax=context.transfer_syntax[0],
            )
            start = BytesIO()
            write_file_meta_info(start, meta)  # type: ignore[arg-type]
            data = bytes(128) + b"DICM" + start.getvalue() + data
            self._file = tempfile.NamedTemporaryFile(buffering=0, dir=intake.folder, prefix=".", delete=False)  # noqa: SIM115
        while data:
            data = data[os.write(self._file.fileno(), data) :]


class _Messages(DIMSEServiceProvider):
    def __init__(self, association: Association, intake: Intake | None) -> None:
        super().__init__(association)
        self._intake = intake

    @property
    def maximum_pdu_size(self) -> int:
        """A peer that states no limit would otherwise get a whole file in one PDU."""
        return min(super().maximum_pdu_size or MAX_PDU_BYTES, MAX_PDU_BYTES)

    def receive_primitive(self, primitive: P_DATA) -> None:
        if self.message is None:
            self.message = DIMSEMessage()
            self.message.data_set = IncomingObject(self.assoc, self.message, self._intake)
        try:
            if self.message.encoded_command_set.tell() > MAX_PDU_BYTES:
                raise ValueError("oversized command")
            super().receive_primitive(primitive)
        except Exception:
            # "Invalid PDU" makes the state machine abort; an exception would only end its thread.
            self.dul.event_queue.put("Evt19")


def streaming(intake: Intake | None, timeout: float) -> list[Any]:
    """Event handlers for `associate` or a server. With an intake, a C-STORE's `DataSet` is an IncomingObject."""

    def on_open(event: evt.Event) -> None:
        association, link = event.assoc, event.assoc.dul
        association.dimse = _Messages(association, intake)
        link.send_pdu = _paced(association, link.send_pdu)  # type: ignore[method-assign]
        link._decode_pdu = _with_plain_titles(link._decode_pdu)  # type: ignore[method-assign]
        assert link.socket and link.socket.socket
        link.socket.recv = _bounded(link.socket.recv)  # type: ignore[method-assign]
        link.socket.socket.settimeout(timeout)

    def on_close(event: evt.Event) -> None:
        messages = event.assoc.dimse
        if messages.message and isinstance(messages.message.data_set, IncomingObject):
            messages.message.data_set.discard()

    return [(evt.EVT_CONN_OPEN, on_open), (evt.EVT_CONN_CLOSE, on_close)]


def _paced(association: Association, send: Callable[[Any], None]) -> Callable[..., None]:
    link = association.dul

    def send_when_there_is_room(primitive: Any) -> None:
        if isinstance(primitive, P_DATA):
            while link.to_provider_queue.qsize() >= QUEUED_PDUS and link.is_alive():
                time.sleep(0.001)
            if not link.is_alive():
                return
        send(primitive)

    return send_when_there_is_room


def _with_plain_titles(decode: Callable[[bytearray], Any]) -> Callable[..., Any]:
    """Some devices pad their AE titles with NUL, for which pynetdicom aborts."""

    def decode_with_spaces(pdu: bytearray) -> Any:
        if pdu[0] in ASSOCIATE_PDUS:
            pdu[AE_TITLES] = pdu[AE_TITLES].replace(b"\0", b" ")
        return decode(pdu)

    return decode_with_spaces


def _bounded(receive: Callable[[int], bytearray]) -> Callable[..., bytearray]:
    def receive_at_most_a_pdu(count: int) -> bytearray:
        if count > MAX_PDU_BYTES:
            raise OSError("oversized PDU")
        return receive(count)

    return receive_at_most_a_pdu
