"""result.json: the visits, and all that is needed to repeat the run."""

from pathlib import Path

from evm_platform.pipeline.retarget.reporter import Reporter
from evm_platform.pipeline.retarget.results import Run


class Json(Reporter):
    def write(self, run: Run, folder: Path) -> None:
        (folder / "result.json").write_text(run.result.model_dump_json(indent=2) + "\n", encoding="utf-8")
