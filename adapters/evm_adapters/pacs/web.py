"""QIDO-RS, WADO-RS and STOW-RS. Objects are streamed, one to a request."""

import os
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from email.message import EmailMessage
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote, urlencode

import httpx
from pydicom import Dataset

from evm_adapters.pacs.client import MAX_ANSWERS, MAX_FETCHED_BYTES, Client, Level, checked_uid
from evm_adapters.pacs.files import read_header
from evm_adapters.pacs.security import read_secret, tls_context
from evm_platform.base.errors import EvmError
from evm_platform.base.files import atomic_file

RESOURCES = {"STUDY": "studies", "SERIES": "series", "IMAGE": "instances"}
PARENTS = ("studies", "StudyInstanceUID"), ("series", "SeriesInstanceUID")
JSON = "application/dicom+json"
MULTIPART = 'multipart/related; type="application/dicom"'
CHUNK_BYTES = 1 << 20
PAGE = 1000


class WebClient(Client):
    def echo(self) -> None:
        with self._session() as session:
            self._search(session, "studies", {"limit": 1})

    def find(self, level: Level, **keys: str) -> list[Dataset]:
        path = ""
        for resource, keyword in PARENTS[: list(RESOURCES).index(level)]:
            if parent := keys.get(keyword):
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
        raise self.unavailable("is reached by DICOMweb, which has no modality worklist. Name a dicom:// one.")

    def fetch(self, folder: Path, study: str, series: str = "") -> list[Path]:
        files = []
        listed = self.find("IMAGE", StudyInstanceUID=checked_uid(study), SeriesInstanceUID=series, SOPInstanceUID="")
        with self._session() as session:
            for each in listed:
                parent, uid = (
                    checked_uid(each.get("SeriesInstanceUID", series)),
                    checked_uid(each.get("SOPInstanceUID")),
                )
                path, accept = f"studies/{study}/series/{parent}/instances/{uid}", f"{MULTIPART}; transfer-syntax=*"
                files.append(folder / f"{uid}.dcm")
                with (
                    session.stream("GET", path, headers={"Accept": accept}) as response,
                    atomic_file(files[-1]) as file,
                ):
                    self._unpack(response.raise_for_status(), file)
                if read_header(files[-1]).StudyInstanceUID != study:
                    raise EvmError(f"The PACS {self.name} sent an object of another study. Tell its administrator.")
        return files

    def send(self, files: Sequence[Path]) -> None:
        with self._session() as session:
            for file in files:
                boundary = uuid.uuid4().hex
                start = f"--{boundary}\r\nContent-Type: application/dicom\r\n\r\n".encode()
                end = f"\r\n--{boundary}--\r\n".encode()
                headers = {
                    "Accept": JSON,
                    "Content-Type": f"{MULTIPART}; boundary={boundary}",
                    "Content-Length": str(len(start) + file.stat().st_size + len(end)),
                }
                response = session.post("studies", content=_parts(start, file, end), headers=headers).raise_for_status()
                # 202 means a warning or a failure, and only the body says which.
                if response.status_code != httpx.codes.OK and not self._parse(response)[0].get("ReferencedSOPSequence"):
                    raise self.unavailable(f"refused {file.name}. See its log.")

    @contextmanager
    def _session(self) -> Iterator[httpx.Client]:
        name, secret = self.pacs.username, read_secret(self.pacs)
        try:
            with httpx.Client(
                base_url=self.pacs.url,
                auth=(name, secret) if name else None,
                headers={"Authorization": f"Bearer {secret}"} if secret and not name else {},
                verify=tls_context(self.pacs.tls, server=False),
                timeout=self.pacs.timeout_seconds,
                trust_env=False,
            ) as session:
                yield session
        except httpx.HTTPStatusError as error:
            status = error.response.status_code
            cure = "Check its username and secret" if status in (401, 403) else "Check its URL, and see its log"
            raise self.unavailable(f"answered {status} {httpx.codes.get_reason_phrase(status)}. {cure}.") from None
        except httpx.HTTPError as error:
            raise self.unavailable(f"cannot be reached ({error}). Check its URL, and that it is running.") from None

    def _search(self, session: httpx.Client, path: str, parameters: dict[str, Any]) -> list[Dataset]:
        # These characters need no escaping in a query, and some builds of Orthanc undo none.
        query = urlencode(parameters, doseq=True, safe="*?/:@,", quote_via=quote)
        response = session.get(f"{path}?{query}", headers={"Accept": JSON}).raise_for_status()
        return [] if response.status_code == httpx.codes.NO_CONTENT else self._parse(response)

    def _parse(self, response: httpx.Response) -> list[Dataset]:
        try:
            body = response.json()
            return [Dataset.from_json(each) for each in (body if isinstance(body, list) else [body])]
        except (ValueError, TypeError, KeyError, AttributeError):
            raise self.unavailable("did not answer in DICOM JSON. Give the root of its DICOMweb service.") from None

    def _unpack(self, response: httpx.Response, file: IO[bytes]) -> None:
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


def _parts(start: bytes, path: Path, end: bytes) -> Iterator[bytes]:
    yield start
    with path.open("rb") as file:
        yield from iter(lambda: file.read(CHUNK_BYTES), b"")
    yield end
