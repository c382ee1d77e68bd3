"""C-ECHO, C-FIND, C-GET, C-MOVE, C-STORE and the modality worklist."""

import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from pydicom import Dataset, dcmread
from pydicom.uid import UID, ExplicitVRLittleEndian, ImplicitVRLittleEndian
from pynetdicom import AE, build_context, build_role, evt
from pynetdicom.association import Association
from pynetdicom.pdu_primitives import UserIdentityNegotiation
from pynetdicom.presentation import PresentationContext
from pynetdicom.status import code_to_category

from evm_adapters.configuration import Caller, Configuration, Pacs, Tls
from evm_adapters.dicom.objects import dataset
from evm_adapters.pacs.classes import ECHO, FIND, GET, MOVE, PLAIN_SYNTAXES, STORAGE, WORKLIST
from evm_adapters.pacs.client import MAX_ANSWERS, MAX_FETCHED_BYTES, Client, Level, checked_uid
from evm_adapters.pacs.files import read_header
from evm_adapters.pacs.listener import Listener, StoreHandler
from evm_adapters.pacs.security import read_secret, tls_context
from evm_adapters.pacs.streaming import MAX_PDU_BYTES, Intake, streaming
from evm_platform.base.errors import EvmError

USERNAME, USERNAME_AND_PASSCODE, JSON_WEB_TOKEN = 1, 2, 5
RETRIEVAL_SECONDS = 3600
"""A PACS may say nothing about a retrieval until a whole video has passed."""


class DimseClient(Client):
    def __init__(self, name: str, pacs: Pacs, configuration: Configuration) -> None:
        super().__init__(name, pacs, configuration)
        url = urlsplit(pacs.url)
        self._ae_title, self._called = configuration.ae_title, unquote(url.username or "").strip()
        self._host, self._port, self._secure = url.hostname or "", url.port or 0, url.scheme == "dicoms"

    def echo(self) -> None:
        with self._associate([_service(ECHO)]) as association:
            self._check(association.send_c_echo(), "the echo")

    def find(self, level: Level, **keys: str) -> list[Dataset]:
        return self._query(FIND, dataset(QueryRetrieveLevel=level, **keys))

    def worklist(self, query: Dataset) -> list[Dataset]:
        return self._query(WORKLIST, query)

    def fetch(self, folder: Path, study: str, series: str = "") -> list[Path]:
        keys = {"StudyInstanceUID": checked_uid(study)} | ({"SeriesInstanceUID": checked_uid(series)} if series else {})
        query = dataset(QueryRetrieveLevel="SERIES" if series else "STUDY", **keys)
        files: dict[Path, None] = {}

        def keep(path: Path, caller: str) -> None:
            header = read_header(path)
            if any(header.get(keyword) != value for keyword, value in keys.items()):
                raise EvmError("It is not what was asked for.")
            files[path.replace(folder / f"{checked_uid(header.SOPInstanceUID)}.dcm")] = None

        store, intake = StoreHandler(keep), Intake(folder, MAX_FETCHED_BYTES)
        status = self._get(query, store, intake) if self.pacs.retrieve == "get" else self._move(query, store, intake)
        if store.problem:
            raise EvmError(f"An object from the PACS {self.name} could not be kept: {store.problem}")
        self._check(status, "the retrieval", "Check the UID, and see its log")
        if failed := status.get("NumberOfFailedSuboperations"):
            raise self.unavailable(f"could not deliver {failed} of the objects. Fetch only the endoscopy's series.")
        return list(files)

    def send(self, files: Sequence[Path]) -> None:
        kinds = [(header.SOPClassUID, header.file_meta.TransferSyntaxUID) for header in map(read_header, files)]
        # Every PACS must take the implicit syntax, so that is the way out for an uncompressed object.
        implicit = [(kind, ImplicitVRLittleEndian) for kind, syntax in kinds if syntax == ExplicitVRLittleEndian]
        with self._associate([build_context(*kind) for kind in dict.fromkeys(kinds + implicit)]) as association:
            taken = {(each.abstract_syntax, each.transfer_syntax[0]) for each in association.accepted_contexts}
            for kind, syntax in set(kinds) - taken:
                if syntax != ExplicitVRLittleEndian or (kind, ImplicitVRLittleEndian) not in taken:
                    raise self.unavailable(f"does not accept {kind.name} as {syntax.name}. Enable that there.")
            for file, kind in zip(files, kinds, strict=True):
                self._check(association.send_c_store(file if kind in taken else dcmread(file)), file.name)

    def _query(self, model: UID, query: Dataset) -> list[Dataset]:
        query.SpecificCharacterSet = "ISO_IR 192"
        answers: list[Dataset] = []
        with self._associate([_service(model)]) as association:
            for status, answer in association.send_c_find(query, model):
                self._check(status, "the query")
                answers += [answer] if answer is not None else []
                if len(answers) > MAX_ANSWERS:
                    raise self.too_many()
        return answers

    def _get(self, query: Dataset, store: StoreHandler, intake: Intake) -> Dataset:
        contexts = [build_context(kind, syntax) for kind, syntaxes in STORAGE.items() for syntax in syntaxes]
        roles = [build_role(kind, scp_role=True) for kind in STORAGE]
        with self._associate([_service(GET), *contexts], roles, intake) as association:
            if GET not in {each.abstract_syntax for each in association.accepted_contexts}:
                raise self.unavailable('does not offer C-GET. Set retrieve = "move" for it.')
            association.bind(evt.EVT_C_STORE, store)
            association.dimse_timeout = association.network_timeout = RETRIEVAL_SECONDS
            return list(association.send_c_get(query, GET))[-1][0]

    def _move(self, query: Dataset, store: StoreHandler, intake: Intake) -> Dataset:
        with self._associate([_service(MOVE)]) as association:
            # Only the PACS itself may deliver, and only through the interface by which we reach it.
            address = association.requestor.address
            pacs = Caller.model_validate({"ae_title": self._called, "address": association.acceptor.address})
            tls = self.pacs.tls if self._secure else Tls()
            if self._secure and not tls.certificate:
                raise EvmError("C-MOVE over TLS needs our own certificate. Set tls.certificate for this PACS.")
            with Listener(self.pacs.move_ae_title, (address, self.pacs.move_port), [pacs], tls, intake, store):
                association.dimse_timeout = association.network_timeout = RETRIEVAL_SECONDS
                return list(association.send_c_move(query, self.pacs.move_ae_title, MOVE))[-1][0]

    @contextmanager
    def _associate(
        self, contexts: list[PresentationContext], roles: Sequence[Any] = (), intake: Intake | None = None
    ) -> Iterator[Association]:
        entity, timeout = AE(self._ae_title), self.pacs.timeout_seconds
        entity.connection_timeout = entity.acse_timeout = entity.dimse_timeout = timeout
        entity.network_timeout = None
        connected: list[evt.Event] = []
        try:
            association = entity.associate(
                self._host,
                self._port,
                contexts,
                self._called,
                max_pdu=MAX_PDU_BYTES,
                ext_neg=[*roles, *self._credentials()],
                tls_args=(tls_context(self.pacs.tls, server=False), self._host) if self._secure else None,
                evt_handlers=[*streaming(intake, timeout), (evt.EVT_CONN_OPEN, connected.append)],
            )
        except socket.gaierror:
            raise self.unavailable(f"has a host name, {self._host}, that cannot be found. Check it.") from None
        if not association.is_established:
            raise self.unavailable(self._why_not(association, contexts, bool(connected)))
        try:
            yield association
        except BaseException as error:
            was_open = association.is_established
            association.abort()
            if isinstance(error, RuntimeError) and not was_open:
                raise self.unavailable("closed the connection. See its log.") from None
            raise
        association.release()

    def _why_not(self, association: Association, contexts: list[PresentationContext], connected: bool) -> str:
        if not connected:
            also = ", and that tls.authority vouches for its certificate and host name" if self._secure else ""
            return f"cannot be reached at {self._host}:{self._port}. Check that it is running there{also}."
        if association.rejected_contexts:
            names = dict.fromkeys(each.abstract_syntax.name for each in contexts if each.abstract_syntax)
            return f"does not accept {next(iter(names))} as we offer it. Enable that there."
        also = ", and our certificate" if self._secure else ""
        return (
            f"refused the connection. Check its AE title, '{self._called}', and that it knows '{self._ae_title}'{also}."
        )

    def _credentials(self) -> list[UserIdentityNegotiation]:
        name, secret, identity = self.pacs.username, read_secret(self.pacs), UserIdentityNegotiation()
        if not (name or secret):
            return []
        identity.user_identity_type = (USERNAME_AND_PASSCODE if secret else USERNAME) if name else JSON_WEB_TOKEN
        identity.primary_field = (name or secret).encode()
        if name and secret:
            identity.secondary_field = secret.encode()
        return [identity]

    def _check(self, status: Dataset, what: str, cure: str = "See its log") -> None:
        if "Status" not in status:
            raise self.unavailable(
                f"gave no answer to {what}. Check that it knows '{self._ae_title}', and see its log."
            )
        if code_to_category(status.Status) not in ("Success", "Warning", "Pending"):
            raise self.unavailable(f"refused {what} with status 0x{status.Status:04X}. {cure}.")


def _service(model: UID) -> PresentationContext:
    return build_context(model, list(PLAIN_SYNTAXES))
