"""The patients' records, which the node and the workstation share.

Every change names who made it, and queues what follows.
"""

import re
from functools import cached_property, partial

from evm_adapters.audit import Audit
from evm_adapters.configuration import Configuration
from evm_adapters.hospital.workspace.baselines import Baselines
from evm_adapters.hospital.workspace.corrections.corrections import Corrections
from evm_adapters.hospital.workspace.corrections.rejections import Rejections
from evm_adapters.hospital.workspace.database import Database
from evm_adapters.hospital.workspace.entered.clips import Clips
from evm_adapters.hospital.workspace.entered.details import SiteDetails
from evm_adapters.hospital.workspace.entered.links import Links
from evm_adapters.hospital.workspace.entered.marks import Marks
from evm_adapters.hospital.workspace.entered.overrulings import Overrulings
from evm_adapters.hospital.workspace.entered.sites import Sites
from evm_adapters.hospital.workspace.entered.verdicts import Verdicts
from evm_adapters.hospital.workspace.examinations import Examinations
from evm_adapters.hospital.workspace.history import History
from evm_adapters.hospital.workspace.jobs import Jobs
from evm_adapters.hospital.workspace.migrated import finish_migration
from evm_adapters.hospital.workspace.migrations import MIGRATIONS
from evm_adapters.hospital.workspace.objects import Objects
from evm_adapters.hospital.workspace.outbox import Outbox
from evm_adapters.hospital.workspace.patients import Patients
from evm_adapters.hospital.workspace.reports import Reports
from evm_adapters.hospital.workspace.runs import Runs
from evm_adapters.hospital.workspace.trash import Trash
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
        self.trash = Trash(self)
        # Who and when
        self.patients = Patients(self)
        self.examinations = Examinations(self)
        self.objects = Objects(self)
        # What people entered
        self.sites = Sites(self)
        self.marks = Marks(self)
        self.verdicts = Verdicts(self)
        self.links = Links(self)
        self.overrulings = Overrulings(self)
        self.clips = Clips(self)
        self.details = SiteDetails(self)
        # What was computed, and what went out
        self.baselines = Baselines(self)
        self.history = History(self)
        self.runs = Runs(self)
        self.reports = Reports(self)
        self.outbox = Outbox(self)
        # What puts mistakes right
        self.corrections = Corrections(self)
        self.rejections = Rejections(self)
        self.database.prepare(MIGRATIONS, partial(finish_migration, self))

    @staticmethod
    def exists(configuration: Configuration) -> bool:
        return configuration.database.exists()

    def without_paths(self, message: str, instead: str = "The file") -> str:
        """For people and for the log, to whom the random names of stored files say nothing."""
        return re.sub(re.escape(str(self.folder)) + r"[/\\](examinations|clips)[\w/\\.-]*\w", instead, message)

    @cached_property
    def host(self) -> Host:
        return self._host or Host.installed()
