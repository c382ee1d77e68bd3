"""The retention limit, and what a crash leaves behind. Baselines, marks and reports are never deleted."""

import logging
import shutil
import sqlite3
import time
from pathlib import Path

from evm_adapters.hospital.workspace import Workspace

DAY = 86400

log = logging.getLogger("evm")


def keep_house(workspace: Workspace) -> None:
    try:
        if keep_days := workspace.configuration.node.keep_days:
            workspace.objects.expire(before=time.time() - keep_days * DAY)
        workspace.trash.empty()
        workspace.objects.delete_unlisted()
        for leftover in [*workspace.incoming.iterdir(), *workspace.folder.glob("examinations/*/.evm-*")]:
            if leftover.name != "node" and _last_written(leftover) < time.time() - DAY:
                (shutil.rmtree if leftover.is_dir() else Path.unlink)(leftover)
    except (OSError, sqlite3.Error) as error:
        log.error("Housekeeping stopped, and is tried again later: %s", error)


def _last_written(path: Path) -> float:
    return max(each.stat().st_mtime for each in (path, *path.rglob("*")))
