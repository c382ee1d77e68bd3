"""result.json for a query of the atlas."""

from pathlib import Path

from evm_platform.atlas.protocols import QueryReporter
from evm_platform.atlas.results import Query


class AtlasJson(QueryReporter):
    def write(self, query: Query, folder: Path) -> None:
        (folder / "result.json").write_text(query.result.model_dump_json(indent=2) + "\n", encoding="utf-8")
