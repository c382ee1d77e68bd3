"""Checks the live examination's accession number while recording runs."""

from threading import Thread

from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.jobs.orders import check_order, needs_check
from evm_adapters.hospital.workspace.record.stored import StoredExamination
from evm_adapters.pacs.client import UnavailableError
from evm_platform.base.errors import EvmError


class LiveOrder:
    """Signing and sending check again, so whatever goes wrong here only needs saying."""

    def __init__(self, workspace: Workspace, stored: StoredExamination) -> None:
        self.unchecked, self.problem = needs_check(workspace, stored), ""
        if self.unchecked:
            Thread(target=self._check, args=(workspace, stored.id), name="evm-order", daemon=True).start()

    def _check(self, workspace: Workspace, examination: int) -> None:
        try:
            check_order(workspace, examination)
        except UnavailableError:
            self.problem = "The PACS does not answer. The report waits until its accession number is checked."
        except EvmError as error:
            self.problem = f"{error} The report is held."
        else:
            self.unchecked = False
