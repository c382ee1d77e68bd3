"""Builds the store, the record and what is computed from it. Each part is given those that it needs."""

from functools import cache

from evm_adapters.audit import Audit
from evm_adapters.configuration import Configuration
from evm_adapters.hospital.workspace.computed.baselines import Baselines
from evm_adapters.hospital.workspace.computed.history import History
from evm_adapters.hospital.workspace.computed.linking import Linking
from evm_adapters.hospital.workspace.computed.outbox import Outbox
from evm_adapters.hospital.workspace.computed.reconciliation import Reconciliation
from evm_adapters.hospital.workspace.computed.reports import Reports
from evm_adapters.hospital.workspace.computed.reviews import Reviews
from evm_adapters.hospital.workspace.computed.runs import Runs
from evm_adapters.hospital.workspace.computed.standings import Standings
from evm_adapters.hospital.workspace.record.clips import Clips
from evm_adapters.hospital.workspace.record.entries import Entries
from evm_adapters.hospital.workspace.record.examinations import Examinations
from evm_adapters.hospital.workspace.record.extents import Extents
from evm_adapters.hospital.workspace.record.findings import Findings
from evm_adapters.hospital.workspace.record.links import Links
from evm_adapters.hospital.workspace.record.marks import Marks
from evm_adapters.hospital.workspace.record.moving import Moving
from evm_adapters.hospital.workspace.record.objects import Objects
from evm_adapters.hospital.workspace.record.overrulings import Overrulings
from evm_adapters.hospital.workspace.record.patient_record import Records
from evm_adapters.hospital.workspace.record.patients import Patients
from evm_adapters.hospital.workspace.record.sites import Sites
from evm_adapters.hospital.workspace.record.superseded import Superseded
from evm_adapters.hospital.workspace.record.verdicts import Verdicts
from evm_adapters.hospital.workspace.store.database import Database
from evm_adapters.hospital.workspace.store.files import Files
from evm_adapters.hospital.workspace.store.queue import Jobs
from evm_platform.registry.host import Host


class Parts:
    def __init__(self, configuration: Configuration, host: Host | None) -> None:
        self.configuration, self.folder = configuration, configuration.workspace
        # Finding the plugins takes time, and most commands need none.
        self._host = get_host = cache(lambda: host or Host.installed())

        self.database = database = Database(configuration.database)
        self.audit = audit = Audit(database.rows)
        self.jobs = jobs = Jobs(database)
        self.files = files = Files(self.folder, database)

        self.patients = patients = Patients(database, audit)
        self.examinations = examinations = Examinations(database, audit, jobs, files, get_host, patients)
        self.entries = entries = Entries(database)
        quiet_seconds = configuration.node.quiet_seconds
        self.objects = Objects(database, audit, jobs, files, get_host, examinations, entries, quiet_seconds)
        self.sites = sites = Sites(database, audit)
        self.moving = Moving(database, sites)
        self.extents = Extents(database, audit, examinations, entries)
        self.findings = Findings(database, audit, examinations, entries, sites, self.extents)
        self.marks = Marks(database, audit, examinations, entries, sites, self.findings)
        self.verdicts = verdicts = Verdicts(database, examinations, entries)
        self.links = Links(database, entries, sites)
        self.overrulings = Overrulings(database, audit, jobs)
        self.clips = Clips(database, audit, files, get_host, patients, examinations, entries, sites)
        self.superseded = Superseded(database, audit, entries, sites, self.findings)
        self.records = records = Records(
            database, examinations, sites, verdicts, self.findings, self.clips, self.extents
        )

        self.baselines = baselines = Baselines(database, files, get_host, examinations, self.objects)
        self.history = history = History(examinations, records, baselines)
        self.reports = reports = Reports(database, files)
        self.standings = Standings(database)
        self.outbox = Outbox(configuration, database, audit, jobs, examinations, reports, self.standings)
        self.runs = runs = Runs(
            database, audit, jobs, files, examinations, verdicts, records, history, reports, self.outbox
        )
        self.reviews = Reviews(database, audit, sites, verdicts, runs)
        self.linking = Linking(database, audit, examinations, sites, self.links, baselines, history)
        self.reconciliation = Reconciliation(
            configuration, database, jobs, patients, records, baselines, history, runs, reports, self.standings
        )

    @property
    def host(self) -> Host:
        return self._host()
