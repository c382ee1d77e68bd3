"""Each examination's baseline file, the reviewer's overrulings of its quality clusters, and links between runs."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from evm_adapters.hospital.workspace.part import Part
from evm_platform.base.errors import EvmError
from evm_platform.base.files import flush
from evm_platform.baseline.model import Baseline
from evm_platform.baseline.sites import Site


@dataclass(frozen=True)
class Link:
    earlier: int
    pairs: dict[int, int]
    """The confirmed pairs: for a segment of the earlier examination, that of the first run."""


class Baselines(Part):
    def path(self, examination: int) -> Path:
        """The file is replaced whole whenever an index or mark job ends."""
        return self._workspace.examinations.folder(examination) / "baseline.evm"

    def load(self, examination: int) -> Baseline:
        if not self._workspace.examinations.get(examination).indexed:
            raise EvmError(f"Examination {examination} has not been indexed yet. Wait until it is.")
        return Baseline.load(self.path(examination), self._workspace.host)

    def save(self, examination: int, baseline: Baseline) -> None:
        baseline.save(self.path(examination))
        flush(self.path(examination).parent)
        info = baseline.examination.model_dump_json()
        self._database.rows("UPDATE examinations SET info = ? WHERE id = ?", info, examination)

    def overrulings(self, examination: int) -> dict[int, bool]:
        """Whether a quality cluster is informative, for those clusters that a reviewer has decided."""
        row = self._database.row("SELECT overrulings FROM examinations WHERE id = ?", examination)
        return {int(cluster): verdict for cluster, verdict in json.loads(row[0]).items()} if row else {}

    def overrule(self, examination: int, verdicts: Mapping[int, bool], by: str) -> None:
        """Replace all overrulings, and index again."""
        with self._database.transaction():
            self._workspace.examinations.get(examination)
            self._database.rows(
                "UPDATE examinations SET overrulings = ? WHERE id = ?", json.dumps(dict(verdicts)), examination
            )
            self._audit.record(by, "overruled", examination, informative=dict(verdicts))
            self.drop_links(examination)
            self._jobs.request(examination, "index")

    def forget_review(self, examination: int) -> None:
        self._database.rows("UPDATE examinations SET overrulings = '{}' WHERE id = ?", examination)
        self.drop_links(examination)

    def link(self, first_run: int) -> Link | None:
        row = self._database.row("SELECT earlier, pairs FROM links WHERE examination = ?", first_run)
        if row is None:
            return None
        return Link(row["earlier"], {int(old): new for old, new in json.loads(row["pairs"]).items()})

    def save_link(self, first_run: int, link: Link, linked: Baseline, by: str) -> None:
        linked.save(self._linked_path(first_run))
        flush(self._linked_path(first_run).parent)
        with self._database.transaction():
            self._database.rows("REPLACE INTO links VALUES (?, ?, ?)", first_run, link.earlier, json.dumps(link.pairs))
            self._audit.record(by, "linked", first_run, earlier=link.earlier, pairs=link.pairs)

    def to_retarget(self, examination: int) -> Baseline:
        """What to look for sites with: the linked baseline of a linked first run, and otherwise its own.

        Older sites that were not confirmed in it come along without marks, so that reports say "not looked for".
        """
        if self.link(examination):
            baseline = Baseline.load(self._linked_path(examination), self._workspace.host)
        else:
            baseline = self.load(examination)
        run = self._workspace.runs.get(examination)
        held = {key for site in baseline.sites for key in (site.name, site.tracking_uid)}
        lost = [
            Site(name=site.name, tracking_uid=site.tracking_uid, marks=[])
            for site in (run.result.sites if run else [])
            if not {site.name, site.tracking_uid} & held
        ]
        return replace(baseline, sites=baseline.sites + lost)

    def drop_links(self, examination: int) -> None:
        """A link holds segment numbers and sites, so it ends when either side's change."""
        self._database.rows("DELETE FROM links WHERE ?1 IN (examination, earlier)", examination)

    def _linked_path(self, first_run: int) -> Path:
        return self.path(first_run).with_name("linked.evm")
