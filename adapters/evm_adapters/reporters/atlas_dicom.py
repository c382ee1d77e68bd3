"""report.dcm for a query of the atlas, and DICOM evidence for input that is not DICOM."""

from pathlib import Path

from evm_adapters.reporters.atlas.query_dicom import write_query_report
from evm_platform.atlas.protocols import QueryReporter
from evm_platform.atlas.results import Query


class AtlasDicom(QueryReporter):
    def write(self, query: Query, folder: Path) -> None:
        write_query_report(query, folder)
