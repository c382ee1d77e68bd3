"""The first task of a case: its baselines under every method, from one reading of each video."""

import math
from dataclasses import replace

from evm_platform.api import link, mark
from evm_platform.base.records import Record
from evm_platform.baseline.key_frames import KeyFrame
from evm_platform.baseline.model import Baseline
from evm_platform.examination import open_examination
from evm_platform.examination.clips import ExaminationInfo
from evm_platform.examination.identity import Identity
from evm_platform.examination.picture import Picture
from evm_platform.pipeline.index.indexer import Indexer
from evm_platform.pipeline.mark.marks import Mark
from evm_platform.stages.method import Method, for_another_examination
from evm_platform.study.cases import Case, Video
from evm_platform.study.plan import Failures, Plan, baseline_key
from evm_platform.study.sharing import KeyFramePool, Meter, SharedPicture


class Learnt(Record):
    """Filed under the baseline's key once that is complete."""

    informative: list[bool]
    """Of each frame of the diagnostic examination."""


def learn(plan: Plan, case: Case) -> Failures:
    variants = {baseline_key(variant, case): variant for variant in plan.variants}
    methods = {key: variant.method for key, variant in variants.items() if not plan.cache.has(key)}
    failures, pool = Failures(), KeyFramePool()
    direct = _index(plan, case.diagnostic, methods, failures)
    first_runs = {}
    if case.first_run:
        unruled = {key: for_another_examination(plan.host, methods[key]) for key in direct}
        first_runs = _index(plan, case.first_run, unruled, failures)
    for key in [key for key in methods if key not in failures]:
        with failures.of_method(key):
            baseline = mark(pool.adopt(direct.pop(key), Meter()), case.diagnostic.marks, host=plan.host)
            baseline.save(plan.cache.baseline(baseline_key(variants[key], case, direct=True)))
            if case.first_run:
                first = pool.adopt(first_runs.pop(key), Meter())
                link(baseline, first, case.first_run.marks, plan.cache.baseline(key), host=plan.host)
            plan.cache.save(key, Learnt(informative=baseline.frames.informative.tolist()))
    return failures


def _index(plan: Plan, video: Video, methods: dict[str, Method], failures: Failures) -> dict[str, Baseline]:
    """Baselines with no sites yet. They hold the marked frames, so that marking need not read the video again."""
    if not methods:
        return {}
    indexers = {key: (Indexer(method), Meter()) for key, method in methods.items()}
    marked, baselines = _MarkedFrames(video.marks), {}
    with failures.of_reading(methods):
        examination = open_examination(video.path, plan.host, video.fps)
        for picture, shared in plan.pictures(video, examination):
            marked.add(picture)
            for key, (indexer, meter) in indexers.items():
                if key not in failures:
                    with failures.of_method(key):
                        indexer.add(SharedPicture(picture, shared, meter))
        for key in [key for key in methods if key not in failures]:
            with failures.of_method(key):
                indexer, _ = indexers.pop(key)
                baseline = indexer.finish(_anonymous(examination.info), Identity())
                key_frames = marked.key_frames() | baseline.key_frames
                baselines[key] = replace(baseline, key_frames=dict(sorted(key_frames.items())))
    return baselines


class _MarkedFrames:
    """Keeps the picture nearest to each mark."""

    def __init__(self, marks: list[Mark]) -> None:
        self._gaps = dict.fromkeys(marks, math.inf)
        self._nearest: dict[Mark, Picture] = {}

    def add(self, picture: Picture) -> None:
        for each in self._gaps:
            gap = abs(picture.moment.number - each.frame if each.frame else picture.moment.time - (each.time or 0))
            if gap < self._gaps[each]:
                self._gaps[each], self._nearest[each] = gap, picture

    def key_frames(self) -> dict[int, KeyFrame]:
        return {picture.moment.number: KeyFrame.of(picture) for picture in self._nearest.values()}


def _anonymous(info: ExaminationInfo) -> ExaminationInfo:
    clips = [clip.model_copy(update={"name": "", "dicom": None}) for clip in info.clips]
    return info.model_copy(update={"location": "", "clips": clips})
