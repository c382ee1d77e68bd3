"""The baseline, as users and the pipeline hold it."""

from pathlib import Path

from evm_platform.baseline.contents import NO_SEGMENT, Contents, FrameTable, QualityCluster
from evm_platform.baseline.file import load_baseline, save_baseline
from evm_platform.baseline.notebook import as_html, as_text, baseline_summary
from evm_platform.registry.host import Host

__all__ = ["NO_SEGMENT", "Baseline", "FrameTable", "QualityCluster"]


class Baseline(Contents):
    """What indexing learns from the earlier examination."""

    original: "Baseline | None"

    def __repr__(self) -> str:
        return as_text(*baseline_summary(self))

    def _repr_html_(self) -> str:
        return as_html(*baseline_summary(self))

    @property
    def reported(self) -> "Baseline":
        """The baseline whose frames and marks a report shows as "then"."""
        return self.original or self

    def save(self, path: str | Path) -> None:
        save_baseline(self, Path(path))

    @staticmethod
    def load(path: str | Path, host: Host | None = None) -> "Baseline":
        return load_baseline(Baseline, Path(path), host or Host.installed())
