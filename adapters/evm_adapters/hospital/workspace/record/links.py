"""Where a site lies in a first run. A link is kept as frames, so it outlasts any new numbering of the segments."""

from collections.abc import Sequence
from dataclasses import dataclass

from evm_adapters.hospital.workspace.record.entries import Entries
from evm_adapters.hospital.workspace.record.sites import Sites, StoredSite
from evm_adapters.hospital.workspace.store.database import Database
from evm_platform.baseline.model import Baseline
from evm_platform.pipeline.mark.marks import Mark


@dataclass(frozen=True)
class Links:
    database: Database
    entries: Entries
    sites: Sites

    def segments(self, first_run: int, baseline: Baseline) -> dict[str, int]:
        """By tracking UID."""
        links = [each for each in self.sites.attestations(first_run) if each.kind == "link"]
        return {each.uid: baseline.segment_of(each.frame) for each in links}

    def replace(self, first_run: int, site: StoredSite, marks: Sequence[Mark], by: str) -> None:
        own = "examination = ?1 AND site IN (SELECT id FROM sites WHERE ?2 IN (id, joined_to))"
        self.entries.supersede_where("links", by, own, first_run, site.id)
        for mark in marks:
            place = mark.model_dump(include={"frame", "x", "y"})
            self.database.insert("links", examination=first_run, site=site.id, **place)
