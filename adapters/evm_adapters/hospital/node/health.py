"""Whether the node on a workspace is running, and whether anything needs a person."""

import time
from pathlib import Path
from shutil import disk_usage

from filelock import BaseFileLock, FileLock, Timeout

from evm_adapters.hospital.workspace import Workspace

HEARTBEAT_SECONDS = 5
STALLED_SECONDS = 120
HEALTHY, TROUBLED, DOWN = 0, 1, 2
"""Exit codes, as monitoring systems read them."""


def node_lock(workspace: Workspace) -> BaseFileLock:
    """The running node holds it."""
    return FileLock(workspace.folder / "node.lock", mode=0o600)


def heartbeat(workspace: Workspace) -> Path:
    return workspace.folder / "node.heartbeat"


def check_health(workspace: Workspace) -> tuple[int, str]:
    try:
        with node_lock(workspace).acquire(timeout=0):
            return DOWN, "The node is not running."
    except Timeout:
        pass
    if not heartbeat(workspace).exists() or time.time() - heartbeat(workspace).stat().st_mtime > STALLED_SECONDS:
        return DOWN, "The node is not responding."
    free_mb = disk_usage(workspace.folder).free // 10**6
    if free_mb <= workspace.configuration.node.min_free_mb:
        return DOWN, f"The node refuses objects, since only {free_mb} MB of the disk are free."
    if troubled := [str(each.id) for each in workspace.examinations.with_problems()]:
        return TROUBLED, f"The node is running. These examinations have problems: {', '.join(troubled)}."
    if waiting := {str(job.examination) for job in workspace.jobs.unfinished() if job.problem}:
        return TROUBLED, f"The node is running. Rejection notes wait for these examinations: {', '.join(waiting)}."
    if questions := workspace.patients.questions():
        return TROUBLED, f"The node is running. `evm node questions` has {len(questions)} for a person to answer."
    return HEALTHY, "The node is running."
