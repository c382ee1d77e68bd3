"""What the routes share: the workspace, its worker, the live examination, and what is slow to load."""

import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Annotated

from fastapi import Depends, Header, Request
from fastapi.requests import HTTPConnection
from pydantic import ConfigDict, Field

from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.computed.baselines import file_version
from evm_adapters.hospital.workspace.computed.run_files import read_run_baseline
from evm_adapters.hospital.workspace.jobs.worker import Worker
from evm_adapters.hospital.workspace.record.errors import ConflictError
from evm_adapters.hospital.workspace.record.patients import StoredPatient
from evm_adapters.hospital.workspace.record.stored import StoredExamination
from evm_adapters.hospital.workstation.access import SignedIn
from evm_adapters.hospital.workstation.atlas import AtlasSearch
from evm_adapters.hospital.workstation.reader import FrameReader
from evm_adapters.hospital.workstation.session import LiveSession
from evm_platform.base.errors import EvmError
from evm_platform.base.records import Record
from evm_platform.baseline.key_frames import KeyFrame
from evm_platform.baseline.model import Baseline

READS_APART = 600
"""Seconds within which one user's reads of an examination make one audit entry."""


class Station:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.settings = workspace, workspace.configuration.workstation
        self.started = time.time()
        self.atlas = AtlasSearch(workspace)
        self.live: LiveSession | None = None
        self._jobs, self._switching, self._loading = ExitStack(), Lock(), Lock()
        self._reads: dict[tuple[str, str, int | None], float] = {}
        self._run_baselines = lru_cache(2)(lambda folder: read_run_baseline(folder, workspace.host))
        # The second argument of each only tells a newer version from the cached one.
        self._baselines = lru_cache(3)(lambda number, _: workspace.baselines.load(number))
        self._marked = lru_cache(64)(lambda number, _: _marked_frames(self.baseline(number)))
        self._readers = lru_cache(2)(lambda number, _: FrameReader(workspace.examinations.open(number)))

    def baseline(self, examination: int) -> Baseline:
        if not self.workspace.examinations.get(examination).indexed:
            raise EvmError(f"Examination {examination} has not been indexed yet. Wait until it is.")
        with self._loading:
            return self._baselines(examination, file_version(self.workspace.baselines.path(examination)))

    def run_baseline(self, folder: Path) -> Baseline:
        with self._loading:
            return self._run_baselines(folder)

    def marked_frames(self, examination: int) -> dict[int, KeyFrame]:
        """These are small, so a patient's screen does not load each baseline again for each site."""
        return self._marked(examination, file_version(self.workspace.baselines.path(examination)))

    def reader(self, examination: int) -> FrameReader:
        self.check_not_live(examination)
        return self._readers(examination, tuple(self.workspace.examinations.paths(examination)))

    def check_not_live(self, examination: int) -> None:
        if (session := self.live) and session.examination == examination:
            raise EvmError("This examination is still being recorded. Go to Live.")

    def forget(self) -> None:
        """After a correction, so that no removed picture stays in memory or keeps its file open."""
        for cache in (self._baselines, self._run_baselines, self._marked, self._readers):
            cache.cache_clear()

    def note_read(self, by: str, examination: int | None, action: str = "") -> None:
        action = action or ("read" if examination else "listed examinations")
        if self._is_unnoted((by, action, examination)):
            self.workspace.audit.record(by, action, examination)
            self._reads[by, action, examination] = time.monotonic()

    def note_reads(self, by: str, examinations: Iterable[int]) -> None:
        """In one transaction, since each waits for the disk."""
        if unnoted := [each for each in examinations if self._is_unnoted((by, "read", each))]:
            with self.workspace.database.transaction():
                for examination in unnoted:
                    self.note_read(by, examination)

    def resume_jobs(self) -> None:
        self._jobs.enter_context(Worker(self.workspace).running())

    def start_live(self, create: Callable[[], LiveSession]) -> None:
        """Jobs wait meanwhile, so that the live picture has the processor."""
        with self._switching:
            if self.live:
                raise EvmError(f"Examination {self.live.examination} is running already. Reload, and end it first.")
            self.live = create()
            self._jobs.close()

    def end_live(self, examination: int, by: str) -> int | None:
        """The examination that was recorded, if any picture came."""
        with self._switching:
            session = self.running(examination)
            try:
                return session.end(by)
            finally:
                self.live = None
                self.resume_jobs()

    def running(self, examination: int | None = None) -> LiveSession:
        if (session := self.live) is None or examination not in (None, session.examination):
            raise EvmError("The live examination has ended. Reload the page.")
        return session

    def close(self) -> None:
        if self.live:
            self.end_live(self.live.examination, "workstation")
        self._jobs.close()

    def _is_unnoted(self, read: tuple[str, str, int | None]) -> bool:
        return time.monotonic() - self._reads.get(read, -READS_APART) >= READS_APART


def _marked_frames(baseline: Baseline) -> dict[int, KeyFrame]:
    marked = (baseline.key_frames[spot.frame] for site in baseline.sites for spot in site.marks)
    return {each.moment.number: KeyFrame(each.moment, each.placement, each.jpeg, each.mask_png) for each in marked}


async def _station(connection: HTTPConnection) -> Station:
    return connection.app.state.station


async def _user(connection: HTTPConnection, person: SignedIn) -> str:
    if person:
        return str(person)
    return f"workstation {connection.client.host}" if connection.client else "workstation"


Here = Annotated[Station, Depends(_station)]
By = Annotated[str, Depends(_user)]
"""Who acts, as the audit record names them."""
Number = Annotated[int, Field(ge=1, le=2**31)]


class Body(Record):
    """What a request sends. Were it built at its first use, pydantic would warn of the alias that FastAPI gives it."""

    model_config = ConfigDict(defer_build=False)


def _opened(
    examination: Number, station: Here, by: By, request: Request, evm_patient: Annotated[int | None, Header()] = None
) -> StoredExamination:
    """The header names the patient for whom the screen was opened."""
    stored = station.workspace.examinations.get(examination)
    if request.method != "GET" and evm_patient not in (None, stored.patient):
        raise ConflictError(f"Examination {examination} has gone to another patient meanwhile. Reload the page.")
    station.note_read(by, examination)
    return stored


Opened = Annotated[StoredExamination, Depends(_opened)]
"""The examination in a route's path. Asking for it enters the read in the audit record."""


def _opened_patient(patient: Number, station: Here) -> StoredPatient:
    return station.workspace.patients.get(patient)


OpenedPatient = Annotated[StoredPatient, Depends(_opened_patient)]
