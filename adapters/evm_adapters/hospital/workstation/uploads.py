"""Takes a request's body to the workspace's disk, without holding it in memory."""

import re
import shutil
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Query, Request
from fastapi.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from evm_adapters.hospital.workstation.station import Here
from evm_platform.base.errors import EvmError


async def _upload(
    request: Request, station: Here, name: Annotated[str, Query(alias="file")] = ""
) -> AsyncIterator[Path]:
    """Only the extension of the file's name reaches the disk, since names often hold the patient's."""
    workspace, size = station.workspace, int(request.headers.get("content-length", 0))
    if not size:
        raise EvmError("The file is empty. Copy or export it again.")
    if shutil.disk_usage(workspace.files.incoming).free - size < workspace.configuration.node.min_free_mb << 20:
        raise EvmError("The workspace's disk has no room for this file. Free some space.")
    with workspace.files.scratch() as scratch:
        path = Path(scratch, "upload" + "".join(re.findall(r"\.[a-z0-9]{1,8}\Z", name.lower())))
        try:
            with path.open("wb") as file:
                async for chunk in request.stream():
                    await run_in_threadpool(file.write, chunk)
            yield path
        except ClientDisconnect:
            raise EvmError("The upload was cut off. Send the file again.") from None
        except EvmError as error:
            raise EvmError(str(error).replace(str(path), name or "The file")) from error


Upload = Annotated[Path, Depends(_upload, scope="function")]
"""The uploaded file, which is deleted after the request unless the route has moved it."""
