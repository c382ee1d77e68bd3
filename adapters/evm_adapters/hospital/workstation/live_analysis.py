"""Looks for the patient's sites in the live examination's pictures, and keeps what it has found."""

from collections.abc import Container

from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.computed.history import SoughtBaseline
from evm_adapters.hospital.workspace.jobs.journal import Journal
from evm_platform.examination.picture import Picture
from evm_platform.pipeline.retarget.results import FrameResult
from evm_platform.pipeline.retarget.retargeter import Retargeter
from evm_platform.pipeline.retarget.visits import VisitGatherer


class LiveAnalysis:
    def __init__(
        self, workspace: Workspace, examination: int, sought_baseline: SoughtBaseline, shown: Container[str]
    ) -> None:
        self._retargeter = Retargeter(sought_baseline.baseline, shown=shown)
        self.visits = VisitGatherer(sought_baseline.baseline)
        self.journal = Journal(workspace, examination, sought_baseline)
        self.failed = False

    def step(self, picture: Picture) -> FrameResult:
        try:
            result = self._retargeter.step(picture)
            self.visits.add(result, picture)
            self.journal.add(result)
        except Exception:
            self.failed = True
            self.journal.discard()
            raise
        return result
