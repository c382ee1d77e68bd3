"""A study or a series in a PACS: pacs://NAME/studies/UID[/series/UID], or the same after a PACS's URL."""

import atexit
import re
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from evm_platform.base.errors import EvmError
from evm_platform.base.scratch import scratch_path
from evm_platform.examination.clips import Clip
from evm_platform.examination.source import Source

LOCATION = re.compile(
    r"(?:pacs://(?P<name>[^/]+)|(?P<url>(?:dicom|http)s?://.+?))/studies/([^/]+)(?:/series/([^/]+))?/?"
)


class PacsSource(Source):
    priority = 20

    def claims(self, location: str) -> bool:
        return location.startswith(("pacs://", "dicom://", "dicoms://")) or bool(LOCATION.fullmatch(location))

    def open(self, location: str, open_other: Callable[[str], list[Clip]]) -> list[Clip]:
        from evm_adapters.configuration import load_configuration
        from evm_adapters.pacs import connect

        if (parts := LOCATION.fullmatch(location)) is None:
            raise EvmError("Write a source in a PACS as pacs://NAME/studies/UID. `evm pacs find` shows them.")
        name, url, study, series = parts.groups("")
        pacs = connect(load_configuration(), name or url)
        # Clips read their files for as long as the program runs.
        until_exit = ExitStack()
        atexit.register(until_exit.close)
        folder = until_exit.enter_context(scratch_path(Path(tempfile.gettempdir())))
        folder.mkdir(mode=0o700)
        pacs.fetch(folder, study, series)
        pacs.audit("fetched", study=study, series=series)
        return open_other(str(folder))
