"""For `evm compare`: report.html, and its figures as SVG files."""

from pathlib import Path

from evm_adapters.reporters.study.figures import figures
from evm_adapters.reporters.study.page import page
from evm_platform.study.comparison import Comparison
from evm_platform.study.protocols import StudyReporter


class StudyHtml(StudyReporter):
    def write(self, comparison: Comparison, folder: Path) -> None:
        drawn = figures(comparison)
        for name, svg in drawn.items():
            (folder / f"{name}.svg").write_text(svg, encoding="utf-8")
        (folder / "report.html").write_text(page(comparison, drawn), encoding="utf-8")
