"""QIDO-RS, WADO-RS and STOW-RS. Objects are streamed, one to a request."""

import os
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from email.message import EmailMessage
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote, urlencode

import httpx2
from pydicom import Dataset

from evm_adapters.dicom.kinds import concerns_us
from evm_adapters.pacs.client import (
    DUPLICATE_INSTANCE,
    MAX_ANSWERS,
    MAX_FETCHED_BYTES,
    Client,
    Level,
    NotOfferedError,
    checked_uid,
    log_passed_over,
)
from evm_adapters.pacs.files import read_header
from evm_adapters.pacs.security import read_secret, tls_context
from evm_platform.base.errors import EvmError
from evm_platform.base.files import atomic_file

RESOURCES = {"STUDY": "studies", "SERIES": "series", "IMAGE": "instances"}
PARENTS = ("studies", "StudyInstanceUID"), ("series", "SeriesInstanceUID")
JSON = "application/dicom+json"
MULTIPART = 'multipart/related; type="application/dicom"'
CHUNK_BYTES = 1 << 20
PAGE = 200
"""The most that Microsoft's server allows."""
ALREADY_STORED = {DUPLICATE_INSTANCE, 0xB00E}
"""Failure reasons: the standard's, and Microsoft's."""
PASSING_FAILURES = {0x0110, 0xB00F, *range(0xA700, 0xA800)}
"""A failure in processing, an object that Microsoft's server is still storing, and a lack of resources."""
NO_SUCH_SERVICE = (httpx2.codes.METHOD_NOT_ALLOWED, httpx2.codes.NOT_IMPLEMENTED)


class WebClient(Client):
    def echo(self) -> None:
        with suppress(NotOfferedError), self._session() as session:
            if self.pacs.queries:
                self._search(session, "studies", {"limit": 1})
            else:
                session.options("studies")

    def _find(self, level: Level, keys: dict[str, str]) -> list[Dataset]:
        path, keys = "", dict(keys)
        for resource, keyword in PARENTS[: list(RESOURCES).index(level)]:
            # Microsoft's server refuses a key that the path has given already.
            if parent := keys.pop(keyword, ""):
                path += f"{resource}/{checked_uid(parent)}/"
        asked = {keyword: value for keyword, value in keys.items() if value} | {"includefield": list(keys)}
        answers: list[Dataset] = []
        with self._session() as session:
            while len(answers) <= MAX_ANSWERS:
                page = self._search(session, path + RESOURCES[level], {**asked, "limit": PAGE, "offset": len(answers)})
                # A server may give fewer than it is asked for, or ignore the offset.
                if not page or page[:1] == answers[:1]:
                    return answers
                answers += page
        raise self.too_many()

    def worklist(self, query: Dataset) -> list[Dataset]:
        raise self.not_offered("is reached by DICOMweb, which has no modality worklist. Name a dicom:// one.")

    def fetch(self, folder: Path, study: str, series: str = "") -> list[Path]:
        files = []
        listed = [(each.uid, uid) for each in self.contents(study, series) for uid in each.wanted]
        with self._session() as session:
            for parent, uid in listed:
                file = folder / f"{uid}.dcm"
                self._download(session, f"studies/{study}/series/{parent}/instances/{uid}", file)
                header = read_header(file)
                if (header.StudyInstanceUID, header.SOPInstanceUID) != (study, uid):
                    raise EvmError(f"The PACS {self.name} sent another object than it was asked for. See its log.")
                if concerns_us(header):
                    files.append(file)
                else:
                    log_passed_over([header])
                    file.unlink()
        return files

    def send(self, files: Sequence[Path]) -> None:
        with self._session() as session:
            for file in files:
                header, response = read_header(file), _upload(session, file)
                if response.status_code == httpx2.codes.CONFLICT:
                    self._settle_conflict(response, header, file)
                else:
                    self._check_receipt(response.raise_for_status(), header, file)

    def _check_receipt(self, response: httpx2.Response, header: Dataset, file: Path) -> None:
        """A status alone proves nothing: a sign-in page comes with 200 too."""
        receipts = self._parse(response)
        stored = [each for receipt in receipts for each in receipt.get("ReferencedSOPSequence") or []]
        if header.SOPInstanceUID not in [each.get("ReferencedSOPInstanceUID") for each in stored]:
            raise self.unavailable(f"did not confirm that it has stored {file.name}. See its log.")

    def _settle_conflict(self, response: httpx2.Response, header: Dataset, file: Path) -> None:
        """409 answers both a repeat, which is as good as stored, and an object that will never be taken."""
        reasons = set()
        with suppress(EvmError):
            failures = [each for receipt in self._parse(response) for each in receipt.get("FailedSOPSequence") or []]
            reasons = {each.get("FailureReason") for each in failures}
        if reasons & ALREADY_STORED or self._lists(header):
            return
        if reasons & PASSING_FAILURES:
            raise self.unavailable(f"could not store {file.name} for now. See its log.")
        raise EvmError(
            f"The PACS {self.name} refused {file.name} with 409 Conflict, and does not list it. See its log."
        )

    def _lists(self, header: Dataset) -> bool:
        keys = {keyword: header.get(keyword) for keyword in ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID")}
        with suppress(NotOfferedError):
            return any(each.get("SOPInstanceUID") == header.SOPInstanceUID for each in self.find("IMAGE", **keys))
        return False

    def _download(self, session: httpx2.Client, path: str, target: Path) -> None:
        headers = {"Accept": f"{MULTIPART}; transfer-syntax=*"}
        with session.stream("GET", path, headers=headers) as response, atomic_file(target) as file:
            self._unpack(response.raise_for_status(), file)

    @contextmanager
    def _session(self) -> Iterator[httpx2.Client]:
        name, secret = self.pacs.username, read_secret(self.pacs)
        try:
            with httpx2.Client(
                base_url=self.pacs.url,
                auth=(name, secret) if name else None,
                headers={"Authorization": f"Bearer {secret}"} if secret and not name else {},
                verify=tls_context(self.pacs.tls, server=False),
                timeout=self.pacs.timeout_seconds,
                trust_env=False,
            ) as session:
                yield session
        except httpx2.HTTPStatusError as error:
            status = error.response.status_code
            cure = "Check its username and secret" if status in (401, 403) else "Check its URL, and see its log"
            raise self.unavailable(f"answered {status} {httpx2.codes.get_reason_phrase(status)}. {cure}.") from None
        except httpx2.HTTPError as error:
            raise self.unavailable(f"cannot be reached ({error}). Check its URL, and that it is running.") from None

    def _search(self, session: httpx2.Client, path: str, parameters: dict[str, Any]) -> list[Dataset]:
        # These characters need no escaping in a query, and some builds of Orthanc undo none.
        query = urlencode(parameters, doseq=True, safe="*?/:@,", quote_via=quote)
        response = session.get(f"{path}?{query}", headers={"Accept": JSON})
        if response.status_code in NO_SUCH_SERVICE:
            raise self.not_offered("takes no queries. Enable QIDO-RS there.")
        response.raise_for_status()
        if response.status_code == httpx2.codes.NO_CONTENT:
            return []
        answers = self._parse(response)
        if not all(answers):
            raise self.unavailable("gave an answer that holds no attribute. Check its URL.")
        for answer in answers:
            answer.SpecificCharacterSet = "ISO_IR 192"  # JSON is Unicode, whatever the object's own set was.
        return answers

    def _parse(self, response: httpx2.Response) -> list[Dataset]:
        try:
            body = response.json()
            return [Dataset.from_json(each) for each in (body if isinstance(body, list) else [body])]
        except (ValueError, TypeError, KeyError, AttributeError):
            raise self.unavailable("did not answer in DICOM JSON. Give the root of its DICOMweb service.") from None

    def _unpack(self, response: httpx2.Response, file: IO[bytes]) -> None:
        """Write the only part of a multipart body."""
        content_type = EmailMessage()
        content_type["Content-Type"] = response.headers.get("Content-Type", "")
        boundary = f"--{content_type.get_boundary()}".encode()
        chunks = response.iter_bytes(CHUNK_BYTES)
        _, found, after = next(chunks, b"").partition(boundary)
        file.write(after.partition(b"\r\n\r\n")[2])
        for chunk in chunks:
            file.write(chunk)
            if file.tell() > MAX_FETCHED_BYTES:
                raise EvmError(
                    f"The PACS {self.name} sends an object of over {MAX_FETCHED_BYTES >> 30} GiB, the limit."
                )
        tail = file.seek(-min(file.tell(), CHUNK_BYTES), os.SEEK_END)
        end = file.read().rfind(b"\r\n" + boundary + b"--")
        if not found or end < 0:
            raise self.unavailable("sent an object that is cut short. Try again.")
        file.truncate(tail + end)


def _upload(session: httpx2.Client, file: Path) -> httpx2.Response:
    boundary = uuid.uuid4().hex
    start = f"--{boundary}\r\nContent-Type: application/dicom\r\n\r\n".encode()
    end = f"\r\n--{boundary}--\r\n".encode()
    headers = {
        "Accept": JSON,
        "Content-Type": f"{MULTIPART}; boundary={boundary}",
        "Content-Length": str(len(start) + file.stat().st_size + len(end)),
    }
    return session.post("studies", content=_parts(start, file, end), headers=headers)


def _parts(start: bytes, path: Path, end: bytes) -> Iterator[bytes]:
    yield start
    with path.open("rb") as file:
        yield from iter(lambda: file.read(CHUNK_BYTES), b"")
    yield end
