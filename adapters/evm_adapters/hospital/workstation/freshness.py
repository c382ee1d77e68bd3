"""Screens ask again each second. While nothing has changed, they get "304 Not Modified" and no work is done."""

import time
from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, HTTPException, Request, Response

from evm_adapters.hospital.workspace.store.database import digest
from evm_adapters.hospital.workstation.station import READS_APART, By, Here


async def _unless_known(request: Request, response: Response, station: Here, by: By) -> Callable[[object], None]:
    def check(revision: object) -> None:
        # The reader and the time are part of it, so that reads reach the audit record and dates move on.
        tag = f'"{digest(revision, station.started, by, time.time() // READS_APART)}"'
        if request.headers.get("if-none-match") == tag:
            raise HTTPException(304, headers={"ETag": tag})
        response.headers["ETag"] = tag

    return check


UnlessKnown = Annotated[Callable[[object], None], Depends(_unless_known)]
"""Call it with the revision of what the route shows, before reading any of that."""
