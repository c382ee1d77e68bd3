"""The configured atlas. It and its code are loaded when first asked for, since many workstations have none."""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from evm_adapters.hospital.workspace import Workspace
from evm_platform.base.errors import EvmError

if TYPE_CHECKING:
    from evm_platform.atlas.atlas import Atlas


class AtlasSearch:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._cached = lru_cache(1)(self._load)

    def loaded(self) -> "Atlas":
        if (path := self._workspace.configuration.workstation.atlas) is None or not path.is_file():
            raise EvmError("There is no atlas file. Build one with `evm atlas build`, and name it under [workstation].")
        return self._cached(path, path.stat().st_mtime_ns)

    def page(self, clip: Path, field_of_view: float | None, patient_id: str | None = None) -> str:
        """The HTML report of a query."""
        from evm_platform.atlas.api import query

        with self._workspace.files.scratch() as scratch:
            query(
                self.loaded(),
                clip,
                scratch,
                field_of_view=field_of_view,
                reporters=["atlas-html"],
                patient_id=patient_id,
                host=self._workspace.host,
            )
            return Path(scratch, "report.html").read_text(encoding="utf-8")

    def _load(self, path: Path, _changed: int) -> "Atlas":
        from evm_platform.atlas.api import load_atlas

        return load_atlas(path, self._workspace.host)
