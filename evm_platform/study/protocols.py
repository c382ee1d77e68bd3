"""What the core asks of whoever presents a comparison."""

from abc import abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING

from evm_platform.registry.plugin import Plugin

if TYPE_CHECKING:
    from evm_platform.study.comparison import Comparison


class StudyReporter(Plugin):
    """Writes a comparison of methods. It registers as a reporter."""

    kind = "reporter"

    @abstractmethod
    def write(self, comparison: "Comparison", folder: Path) -> None:
        """Write files into the folder, which is moved into place once every reporter has finished."""
