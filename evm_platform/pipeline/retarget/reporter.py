"""The protocol of a run's reporters."""

from abc import abstractmethod
from pathlib import Path

from evm_platform.pipeline.retarget.results import Run
from evm_platform.registry.plugin import Plugin


class Reporter(Plugin):
    """Writes a run's results."""

    kind = "reporter"

    @abstractmethod
    def write(self, run: Run, folder: Path) -> None:
        """Write files into the folder, which is moved into place once every reporter has finished."""
