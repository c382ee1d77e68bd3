"""Where a reviewer has overruled what was proposed for a quality cluster."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from evm_adapters.audit import Audit
from evm_adapters.hospital.workspace.store.database import Database
from evm_adapters.hospital.workspace.store.queue import Jobs
from evm_platform.base.errors import EvmError
from evm_platform.baseline.model import Baseline
from evm_platform.examination.clips import ExaminationInfo


@dataclass(frozen=True)
class Overrulings:
    """They are kept for the frames that the reviewer saw, since more pictures make other clusters."""

    database: Database
    audit: Audit
    jobs: Jobs

    def get(self, examination: int, baseline: Baseline) -> dict[int, bool]:
        """Whether a cluster is informative, for each in which most of the reviewed frames were overruled so."""
        clusters = baseline.frames.quality_cluster
        votes = {verdict: np.zeros(clusters.max() + 1, int) for verdict in (None, True, False)}
        for frame, length, verdict in self.database.rows(
            "SELECT frame, length, informative FROM overrulings WHERE examination = ?", examination
        ):
            np.add.at(votes[verdict], clusters[frame - 1 : frame - 1 + length], 1)
        reviewed = sum(votes.values())
        return {
            cluster: verdict
            for verdict in (True, False)
            for cluster in np.flatnonzero(2 * votes[verdict] > reviewed).tolist()
        }

    def decide(self, examination: int, baseline: Baseline, cluster: int, informative: bool, by: str) -> None:
        """Saved at once. It takes effect with the next index, which `apply` asks for."""
        proposed = {each.number: each.proposed for each in baseline.quality_clusters}
        if cluster not in proposed:
            raise EvmError("The examination has no such cluster. Reload the page.")
        with self.database.transaction():
            verdicts = self.get(examination, baseline) | {cluster: informative}
            if not any((proposed | verdicts).values()):
                raise EvmError("No frame would be left. Accept at least one cluster.")
            if informative == proposed[cluster]:
                del verdicts[cluster]
            self.store(examination, verdicts, baseline.frames.quality_cluster, baseline.examination)
            self.audit.record(by, "overruled", examination, informative=verdicts)

    def apply(self, examination: int, by: str) -> None:
        with self.database.transaction():
            self.audit.record(by, "asked to index again", examination)
            self.jobs.request(examination, "index")

    def store(
        self, examination: int, verdicts: Mapping[int, bool], clusters: np.ndarray, info: ExaminationInfo
    ) -> None:
        """`clusters` holds each frame's. No stretch crosses from one clip into the next."""
        self.database.change("DELETE FROM overrulings WHERE examination = ?", examination)
        changes = (np.flatnonzero(np.diff(clusters)) + 1).tolist()
        edges = sorted({*changes, *accumulate((clip.frames for clip in info.clips), initial=0)})
        for start, stop in pairwise(edges) if verdicts else []:
            verdict = verdicts.get(int(clusters[start]))
            stretch = {"frame": start + 1, "length": stop - start, "informative": verdict}
            self.database.insert("overrulings", examination=examination, **stretch)
