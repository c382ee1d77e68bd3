"""Learns an examination, picture by picture."""

import numpy as np

from evm_platform.base.arrays import spread
from evm_platform.base.errors import EvmError
from evm_platform.base.progress import Progress, silent
from evm_platform.base.threads import one_blas_thread
from evm_platform.baseline.blanking import blanked_in_groups
from evm_platform.baseline.fitting import fit_references
from evm_platform.baseline.key_frames import KeyFramePicker
from evm_platform.baseline.model import NO_SEGMENT, Baseline, FrameTable, QualityCluster
from evm_platform.examination.clips import ExaminationInfo
from evm_platform.examination.identity import Identity
from evm_platform.examination.picture import Picture
from evm_platform.pipeline.index.clustering import cluster
from evm_platform.pipeline.index.description_store import DescriptionStore
from evm_platform.stages.method import Method

EXAMPLES = 12


class Indexer:
    """Give it every picture of an examination, in order, and then finish."""

    def __init__(self, method: Method) -> None:
        self.method = method
        self._times: list[float] = []
        self._clarity = method.quality.judge.start()
        self._clarities: list[float] = []
        self._quality, self._segments = DescriptionStore(), DescriptionStore()
        self._picker = KeyFramePicker(method.key_frames, [kernel.key for kernel in method.stored_kernels.values()])

    @one_blas_thread()
    def add(self, picture: Picture) -> None:
        self._times.append(picture.moment.time)
        self._clarities.append(self.method.quality.judge.checked_clarity(self._clarity(picture)))
        self._quality.append(picture.describe(self.method.quality.kernel))
        self._segments.append(picture.describe(self.method.segments.kernel))
        self._picker.add(picture, self._clarities[-1])

    def finish(self, examination: ExaminationInfo, identity: Identity, progress: Progress = silent) -> Baseline:
        """A baseline with no sites yet."""
        key_frames = blanked_in_groups(self._picker.finish(), progress)
        progress("Clustering by quality", 0, None)
        labels = cluster(self.method.quality, np.arange(len(self._times)), self._quality.take).labels
        clusters = self._quality_clusters(labels, list(key_frames))
        informative = self._informative(labels, clusters)

        progress("Clustering into segments", 0, None)
        segments = cluster(self.method.segments, np.flatnonzero(informative), self._segments.take)
        self._quality.close()
        self._segments.close()
        table = FrameTable(
            time=np.array(self._times),
            informative=informative,
            quality_cluster=labels.astype(np.int32),
            segment=np.full(len(labels), NO_SEGMENT, np.int32),
            position=np.full((len(labels), 2), np.nan, np.float32),
        )
        table.segment[informative], table.position[informative] = segments.labels, segments.positions

        baseline = Baseline(self.method, examination, identity, table, clusters, key_frames)
        return fit_references(baseline, progress)

    def _quality_clusters(self, labels: np.ndarray, key_numbers: list[int]) -> list[QualityCluster]:
        stage, clarities = self.method.quality, np.array(self._clarities)
        if unknown := set(stage.overruled) - set(labels.tolist()):
            raise EvmError(f"There is no quality cluster {min(unknown)}: they run from 1 to {labels.max()}.")
        clusters = []
        for number in range(1, labels.max() + 1):
            scores = clarities[labels == number]
            proposed = bool(np.median(scores) >= stage.judge.informative_from)
            members = [frame for frame in key_numbers if labels[frame - 1] == number]
            clusters.append(
                QualityCluster(
                    number=number,
                    frames=len(scores),
                    clarity=float(scores.mean()),
                    proposed=proposed,
                    informative=stage.overruled.get(number, proposed),
                    examples=[members[position] for position in spread(len(members), EXAMPLES)],
                )
            )
        return clusters

    def _informative(self, labels: np.ndarray, clusters: list[QualityCluster]) -> np.ndarray:
        stage = self.method.quality
        by_cluster = np.array([each.informative for each in clusters])[labels - 1]
        if stage.decide == "cluster":
            return by_cluster
        by_judge = np.array(self._clarities) >= stage.judge.informative_from
        return np.where(np.isin(labels, list(stage.overruled)), by_cluster, by_judge)
