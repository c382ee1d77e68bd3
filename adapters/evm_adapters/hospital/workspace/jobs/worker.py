"""Runs the queue's jobs. Any number of workers, in any number of processes, may share a workspace."""

import errno
import logging
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import Timeout

from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.jobs.steps import STEPS
from evm_adapters.hospital.workspace.store.queue import WORKER, Job
from evm_adapters.pacs.client import UnavailableError
from evm_platform.base.errors import EvmError
from evm_platform.base.progress import Progress
from evm_platform.registry.plugin import blaming_plugins

POLL_SECONDS = 0.1
PROGRESS_SECONDS = 0.5
STOP_SECONDS = 5
MAX_CRASHES = 5
LONGEST_WAIT = 900

log = logging.getLogger("evm")


class _Stopped(BaseException):
    """Unwinds a job whose worker has been asked to stop, or that nobody wants any more."""


class Worker:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._stop = threading.Event()
        self._atlas: str | None = None

    @contextmanager
    def running(self) -> Iterator[None]:
        """Work in the background until the block ends. A job that is cut off stays in the queue.

        One thread takes any job; the other only quick ones, so that marks and reports do not wait for an index.
        """
        threads = [threading.Thread(target=self._work, args=(slow,), daemon=True) for slow in (True, False)]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            self._stop.set()
            for thread in threads:
                thread.join(STOP_SECONDS)

    def drain(self) -> None:
        """Work in this thread until no job is ready."""
        while self._take_one(slow=True):
            pass

    def _work(self, slow: bool) -> None:
        while not self._stop.is_set():
            try:
                if not self._take_one(slow):
                    self._stop.wait(POLL_SECONDS)
            except (sqlite3.Error, OSError) as error:
                log.error("The queue cannot be updated: %s", error)
                self._stop.wait(self._workspace.configuration.node.retry_seconds)

    def _take_one(self, slow: bool) -> bool:
        self._follow_atlas()
        for ready in self._workspace.jobs.ready(slow):
            try:
                lock = self._workspace.files.lock(ready.examination, ready.kind).acquire(timeout=0)
            except Timeout:
                continue
            with lock:
                if job := self._workspace.jobs.start(ready):
                    self._run(job)
                    self._clear_away(job)
                    return True
        return False

    def _run(self, job: Job) -> None:
        jobs = self._workspace.jobs
        try:
            if job.crashes >= MAX_CRASHES:
                raise EvmError(f"The program died {job.crashes} times during this job. Check its memory, and retry.")
            with blaming_plugins():
                STEPS[job.kind](self._workspace, job, self._progress(job))
        except _Stopped:
            jobs.release(job)
        except Exception as error:
            self._note_failure(job, error)
        else:
            jobs.finish(job)
            log.info("Examination %d, %s: done", job.examination, job.kind)

    def _note_failure(self, job: Job, error: Exception) -> None:
        workspace = self._workspace
        known = isinstance(error, EvmError | OSError | sqlite3.Error)
        problem = workspace.files.without_paths(str(error) if known else repr(error))
        with workspace.database.transaction():
            if not workspace.jobs.is_wanted(job):
                return
            log.warning("Examination %d, %s: %s", job.examination, job.kind, problem)
            if problem != job.problem:
                workspace.audit.record(WORKER, f"could not {job.kind}", job.examination, problem=problem)
            if _will_pass(error):
                first_wait = workspace.configuration.node.retry_seconds
                workspace.jobs.postpone(job, problem, min(first_wait * (job.attempts + 1), LONGEST_WAIT))
            else:
                workspace.jobs.fail(job, problem)

    def _clear_away(self, job: Job) -> None:
        """A job may have written into an examination's folder while that was being removed."""
        files = self._workspace.files
        if self._workspace.examinations.find(job.examination) is None:
            files.discard(files.of(job.examination))
        files.empty_trash()

    def _follow_atlas(self) -> None:
        """Drafts that hold its votes are written again when it changes."""
        workspace = self._workspace
        if (atlas := workspace.reconciliation.atlas) != self._atlas:
            self._atlas = atlas
            for patient in workspace.reports.patients_with_other_atlas(atlas):
                workspace.changes.note(patient)

    def _progress(self, job: Job) -> Progress:
        shown = 0.0

        def show(task: str, done: int, total: int | None) -> None:
            nonlocal shown
            if self._stop.is_set():
                raise _Stopped
            if time.monotonic() - shown >= PROGRESS_SECONDS:
                if not self._workspace.jobs.is_wanted(job):
                    raise _Stopped
                shown = time.monotonic()
                self._workspace.jobs.show_progress(job, task, done, total)

        return show


def _will_pass(error: Exception) -> bool:
    """A PACS comes back and a disk gets space, so those jobs are tried again for as long as it takes."""
    full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    return full or isinstance(error, UnavailableError | sqlite3.OperationalError)
