"""Receives examinations and works through the queue, until it is told to stop."""

import ctypes
import logging
import sqlite3
import sys
import threading
import time
from functools import partial
from pathlib import Path

from filelock import Timeout

from evm_adapters.dicom.header import identity_of
from evm_adapters.dicom.kinds import concerns_us, kind_of
from evm_adapters.dicom.marks import holds_marks
from evm_adapters.dicom.objects import reading
from evm_adapters.dicom.rejection import rejection_in
from evm_adapters.hospital.node.health import HEARTBEAT_SECONDS, heartbeat, node_lock
from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.jobs.housekeeping import keep_house
from evm_adapters.hospital.workspace.jobs.worker import Worker
from evm_adapters.pacs.files import is_document, read_header
from evm_adapters.pacs.listener import Listener, StoreHandler, log_refusal
from evm_adapters.pacs.streaming import Intake
from evm_platform import __version__
from evm_platform.base.errors import EvmError
from evm_platform.stages.method import load_method

MEGABYTE = 10**6
HOUSEKEEPING_SECONDS = 3600
M_ARENA_MAX = -8

log = logging.getLogger("evm")


def run_node(workspace: Workspace, stop: threading.Event) -> None:
    """Serve until `stop` is set."""
    configuration, settings = workspace.configuration, workspace.configuration.node
    method = load_method(workspace.host, configuration.method)
    if sys.platform == "linux":
        # With a heap for each thread, memory that one job has freed is of no use to the next.
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
    try:
        lock = node_lock(workspace).acquire(timeout=1)
    except Timeout:
        raise EvmError(f"Another node is running on {workspace.folder}. Stop it first.") from None
    with lock, workspace.files.scratch() as spool:
        strangers: set[tuple[str, str]] = set()

        def refused_once(caller: str, problem: str) -> None:
            """Whoever keeps knocking must not be able to fill the disk with the record of it."""
            if (caller, problem) not in strangers:
                strangers.add((caller, problem))
                _note_refusal(workspace, caller, problem)

        listener = Listener(
            configuration.ae_title,
            (settings.host, settings.port),
            settings.callers,
            settings.tls,
            Intake(spool, settings.max_object_mb * MEGABYTE, settings.min_free_mb * MEGABYTE),
            StoreHandler(partial(receive, workspace), partial(_note_refusal, workspace)),
            settings.max_associations,
            refused_once,
        )
        with listener, Worker(workspace).running():
            workspace.audit.record("node", "started", evm_version=__version__, method=method.name)
            log.info("Listening as %s on %s:%d", configuration.ae_title, settings.host, settings.port)
            due = 0.0
            while not stop.is_set():
                if not listener.thread.is_alive():
                    raise EvmError("The node has stopped listening. Start it again.")
                heartbeat(workspace).touch()
                if time.monotonic() >= due:
                    due = time.monotonic() + HOUSEKEEPING_SECONDS
                    strangers.clear()
                    keep_house(workspace, expire=True)
                stop.wait(HEARTBEAT_SECONDS)


def receive(workspace: Workspace, path: Path, caller: str) -> None:
    """Take in one object. When this returns, the object is safe on disk or is of no concern to us."""
    header = read_header(path)
    with reading(path, "DICOM"):
        uid, identity = str(header.SOPInstanceUID), identity_of(header)
        wanted = not is_document(header) or holds_marks(header)
        rejection = rejection_in(header)
    if workspace.outbox.is_own(uid):
        workspace.audit.record(caller, "ignored our own object", uid=uid)
    elif rejection:
        workspace.rejections.obey(rejection, identity, caller)
    elif workspace.rejections.has_rejected(uid, identity):
        workspace.audit.record(caller, "ignored a rejected object", uid=uid)
    elif not concerns_us(header):
        workspace.audit.record(caller, "ignored an object that is no endoscopy", uid=uid, kind=kind_of(header))
    elif wanted:
        workspace.objects.add_dicom(path, header, caller, received=True)
    else:
        workspace.audit.record(caller, "ignored a document without marks", uid=uid)


def _note_refusal(workspace: Workspace, caller: str, problem: str) -> None:
    log_refusal(caller, problem)
    try:
        workspace.audit.record(caller, "was refused", problem=problem)
    except sqlite3.Error as error:
        log.error("The audit record cannot be written: %s", error)
