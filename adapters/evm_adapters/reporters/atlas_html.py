"""report.html for a query of the atlas: neighbours, vote, word maps and outliers."""

from pathlib import Path

from evm_adapters.reporters.atlas.query_page import query_page
from evm_platform.atlas.protocols import QueryReporter
from evm_platform.atlas.results import Query


class AtlasHtml(QueryReporter):
    def write(self, query: Query, folder: Path) -> None:
        (folder / "report.html").write_text(query_page(query), encoding="utf-8")
