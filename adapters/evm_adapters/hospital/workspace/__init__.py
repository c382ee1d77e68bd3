"""The folder that the node and the workstation share. Every change names who made it, and queues what follows."""

from functools import cached_property

from evm_adapters.audit import Audit
from evm_adapters.configuration import Configuration
from evm_adapters.hospital.workspace.baselines import Baselines
from evm_adapters.hospital.workspace.database import Database
from evm_adapters.hospital.workspace.examinations import Examinations
from evm_adapters.hospital.workspace.jobs import Jobs
from evm_adapters.hospital.workspace.marks import Marks
from evm_adapters.hospital.workspace.objects import Objects
from evm_adapters.hospital.workspace.reports import Reports
from evm_adapters.hospital.workspace.runs import Runs
from evm_platform.base.errors import EvmError
from evm_platform.registry.host import Host


class Workspace:
    """Threads may share one, and processes may open the same folder."""

    def __init__(self, configuration: Configuration, host: Host | None = None) -> None:
        self.configuration, self.folder, self._host = configuration, configuration.workspace, host
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.incoming = self.folder / "incoming"
        """For files on their way in, such as uploads and recordings. It is on the same disk, so they can be moved."""
        if self.folder.stat().st_mode & 0o077:
            if not self.exists(configuration) and any(self.folder.iterdir()):
                raise EvmError(f"{self.folder} holds other files. Give the workspace a folder of its own.")
            self.folder.chmod(0o700)
        self.incoming.mkdir(mode=0o700, exist_ok=True)
        self.database = Database(configuration.database)
        self.audit = Audit(self.database.rows)
        self.jobs = Jobs(self.database)
        self.examinations = Examinations(self)
        self.objects = Objects(self)
        self.marks = Marks(self)
        self.baselines = Baselines(self)
        self.runs = Runs(self)
        self.reports = Reports(self)

    @staticmethod
    def exists(configuration: Configuration) -> bool:
        return configuration.database.exists()

    @cached_property
    def host(self) -> Host:
        return self._host or Host.installed()
