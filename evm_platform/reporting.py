"""Runs the reporters, so that their files appear together or not at all."""

from collections.abc import Iterable
from pathlib import Path

from evm_platform.files import staged_folder
from evm_platform.plugin import blaming_plugins
from evm_platform.progress import Progress, silent
from evm_platform.protocols import Reporter
from evm_platform.results import Run

STANDARD_REPORTERS = ("tables", "json", "html", "dicom")


@blaming_plugins()
def write_reports(run: Run, folder: Path, reporters: Iterable[Reporter], progress: Progress = silent) -> None:
    with staged_folder(folder) as scratch:
        for reporter in reporters:
            progress(f"Writing {reporter.recipe()['name']}", 0, None)
            reporter.write(run, scratch)
