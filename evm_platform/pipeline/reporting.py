"""Runs the reporters, so that their files appear together or not at all."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from evm_platform.base.files import staged_folder
from evm_platform.base.progress import Progress, silent
from evm_platform.registry.plugin import blaming_plugins

STANDARD_REPORTERS = ("tables", "json", "html", "dicom")
LEDGER = ".evm-files"
"""Lists what the last run wrote into a folder, so that none of it is left beside another patient's report."""


@blaming_plugins()
def write_reports(subject: Any, folder: Path, reporters: Iterable[Any], progress: Progress = silent) -> None:
    """`subject` is what these reporters write about: a run, a query of the atlas, or a comparison."""
    ledger = folder / LEDGER
    earlier = set(ledger.read_text(encoding="utf-8").splitlines()) if ledger.is_file() else set()
    with staged_folder(folder) as scratch:
        for reporter in reporters:
            progress(f"Writing {reporter.recipe()['name']}", 0, None)
            reporter.write(subject, scratch)
        written = sorted(entry.name for entry in scratch.iterdir())
        (scratch / LEDGER).write_text("\n".join(written), encoding="utf-8")
    stale = earlier - set(written) - _inputs(subject)
    for entry in folder.iterdir():
        if entry.name in stale and entry.is_file():
            entry.unlink()


def _inputs(subject: Any) -> set[str]:
    """An earlier run's evidence may be this one's source."""
    result = getattr(subject, "result", None)
    examinations = [getattr(result, side) for side in ("examination", "baseline") if hasattr(result, side)]
    return {clip.name for examination in examinations for clip in examination.clips}
