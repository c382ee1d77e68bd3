"""The retention limit, and what a crash leaves behind. Baselines, entries and reports are never deleted."""

import logging
import sqlite3
import time

from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.store.files import delete
from evm_platform.base.scratch import sweep

DAY = 86400

log = logging.getLogger("evm")


def keep_house(workspace: Workspace, *, expire: bool = False) -> None:
    """Both doors do this when they start, which finishes an erasure or an upload that was cut off."""
    try:
        if expire and (keep_days := workspace.configuration.node.keep_days):
            workspace.objects.expire(before=time.time() - keep_days * DAY)
        sweep(workspace.files.incoming)
        _discard_unlisted(workspace)
        workspace.files.empty_trash()
        workspace.database.forget()
        # A font may have been installed.
        for stored in workspace.examinations.lacking_fonts():
            workspace.changes.note(stored.patient)
    except (OSError, sqlite3.Error) as error:
        log.error("Housekeeping stopped, and is tried again later: %s", error)


def _discard_unlisted(workspace: Workspace) -> None:
    """A file is moved in and listed in one transaction. So those that lack a row while this one lasts never got one.

    An unknown examination that holds more than its objects is left alone: the database may be from an older backup.
    """
    folder = workspace.folder
    objects, clips = set(folder.glob("examinations/*/objects/*")), set(folder.glob("clips/*"))
    for examination in {path.parent for path in folder.glob("examinations/*/.evm-*")}:
        sweep(examination)
    with workspace.database.transaction():
        known = set(map(workspace.files.of, workspace.examinations.numbers()))
        for path in objects - workspace.objects.listed():
            examination = path.parents[1]
            if examination in known:
                delete(path)
            elif list(examination.glob("*")) == [path.parent]:
                delete(examination)
        for path in clips - workspace.clips.listed() if known else ():
            delete(path)
