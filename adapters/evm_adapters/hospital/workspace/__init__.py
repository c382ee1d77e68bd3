"""The patients' records, which the node and the workstation share.

Every change names who made it. What follows from it is queued in the same transaction.
"""

from functools import partial

from evm_adapters.configuration import Configuration
from evm_adapters.hospital.workspace.corrections.corrections import Corrections
from evm_adapters.hospital.workspace.corrections.rejections import Rejections
from evm_adapters.hospital.workspace.migrated import finish_migration
from evm_adapters.hospital.workspace.parts import Parts
from evm_adapters.hospital.workspace.store.changes import Changes
from evm_adapters.hospital.workspace.store.migrations import MIGRATIONS
from evm_platform.base.errors import EvmError
from evm_platform.registry.host import Host


class Workspace(Parts):
    """Threads may share one, and processes may open the same folder."""

    def __init__(self, configuration: Configuration, host: Host | None = None) -> None:
        super().__init__(configuration, host)
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self.folder.stat().st_mode & 0o077:
            if not self.exists(configuration) and any(self.folder.iterdir()):
                raise EvmError(f"{self.folder} holds other files. Give the workspace a folder of its own.")
            self.folder.chmod(0o700)
        self.files.incoming.mkdir(mode=0o700, exist_ok=True)
        self.database.prepare(MIGRATIONS, partial(finish_migration, self))
        self.changes = Changes(self.database, self.reconciliation.reconcile)
        self.corrections = Corrections(self)
        self.rejections = Rejections(self, self.corrections)

    @staticmethod
    def exists(configuration: Configuration) -> bool:
        return configuration.database.exists()
