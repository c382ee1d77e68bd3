"""report.dcm, a Key Object Selection of the best frames, and DICOM evidence for input that is not DICOM."""

from pathlib import Path

from pydantic import Field

from evm_platform.pipeline.retarget.reporter import Reporter
from evm_platform.pipeline.retarget.results import Run


class DicomReporter(Reporter):
    predecessor: Path | None = Field(default=None, description="An earlier report.dcm that this report replaces.")
    reuse: Path | None = Field(default=None, description="Earlier results on the same disk, to share evidence with.")
    edition: int = Field(default=0, ge=0, description="Another number gives wrapped video other UIDs.")

    def write(self, run: Run, folder: Path) -> None:
        from evm_adapters.dicom.report import write_report

        write_report(run, folder, self.predecessor, self.reuse, self.edition)
