"""What the parts of a workspace have in common."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from evm_adapters.hospital.workspace import Workspace


class Part:
    def __init__(self, workspace: "Workspace") -> None:
        self._workspace = workspace
        self._database, self._audit, self._jobs = workspace.database, workspace.audit, workspace.jobs
