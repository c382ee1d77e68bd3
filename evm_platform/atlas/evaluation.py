"""Cross-validation of retrieval. Whatever is learnt, the vocabulary and the LDA included, is learnt in each fold."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from evm_platform.atlas.manifest import Entry, Example, read_manifest
from evm_platform.atlas.method import DEFAULT_ATLAS_METHOD, AtlasMethod, load_atlas_method
from evm_platform.atlas.results import Neighbour
from evm_platform.atlas.search import Search, vote
from evm_platform.atlas.signatures import Describer, Extract
from evm_platform.base.errors import EvmError
from evm_platform.base.files import PathLike
from evm_platform.base.progress import Progress, silent
from evm_platform.registry.host import Host
from evm_platform.registry.plugin import blaming_plugins
from evm_platform.stages.method import Settings
from evm_platform.study.comparison import Difference
from evm_platform.study.statistics import Estimate, estimate, holm, paired_p_value

LeaveOut = Literal["patient", "video"]

NEIGHBOUR_COUNTS = (1, 2, 3, 5, 7, 10, 15, 20, 25)


@dataclass(frozen=True)
class Trial:
    """One method's answers, each from an atlas without that image's patient or video."""

    method: AtlasMethod
    entries: list[Entry]
    votes: dict[int, np.ndarray]
    """For each number of neighbours, each image's winning label. It is empty without one, which counts as wrong."""

    @cached_property
    def truth(self) -> np.ndarray:
        return np.array([entry.label for entry in self.entries])

    @property
    def labels(self) -> list[str]:
        return sorted({entry.label for entry in self.entries})

    def accuracy(self, count: int) -> Estimate:
        return self._rate(self.votes[count] == self.truth, np.ones(len(self.entries), bool))

    def unanswered(self, count: int) -> Estimate:
        return self._rate(self.votes[count] == "", np.ones(len(self.entries), bool))

    def sensitivity(self, count: int, label: str) -> Estimate:
        return self._rate(self.votes[count] == label, self.truth == label)

    def specificity(self, count: int, label: str) -> Estimate:
        return self._rate((self.votes[count] != label) & (self.votes[count] != ""), self.truth != label)

    def accuracy_by_patient(self) -> np.ndarray:
        """At the method's own number of neighbours, in the order of the patients' names."""
        right = self.votes[self.method.retrieval.neighbours] == self.truth
        return self._by_patient(right, np.ones(len(right), bool))[0]

    def _rate(self, hits: np.ndarray, among: np.ndarray) -> Estimate:
        rates, images = self._by_patient(hits, among)
        return estimate(rates.tolist(), images.tolist())

    def _by_patient(self, hits: np.ndarray, among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        names = np.array([entry.patient for entry in self.entries])[among]
        _, patients, images = np.unique(names, return_inverse=True, return_counts=True)
        return np.bincount(patients, hits[among]) / images, images


@dataclass(frozen=True)
class Evaluation:
    leave_out: LeaveOut
    trials: list[Trial]

    def differences(self) -> list[Difference]:
        """Each further method's accuracy less the first's, patient by patient."""
        first, *others = self.trials
        paired = [(trial.accuracy_by_patient() - first.accuracy_by_patient()).tolist() for trial in others]
        p_values = [paired_p_value(differences) for differences in paired]
        return [
            Difference(trial.method.name, estimate(differences), raw, corrected)
            for trial, differences, raw, corrected in zip(others, paired, p_values, holm(p_values), strict=True)
        ]


@blaming_plugins()
def evaluate(
    manifest: PathLike,
    methods: Sequence[str | Path | AtlasMethod] = (DEFAULT_ATLAS_METHOD,),
    *,
    settings: Settings = (),
    leave_out: LeaveOut = "patient",
    host: Host | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Cross-validate one or more methods on a manifest. The settings change every one of them."""
    host = host or Host.installed()
    recipes = [load_atlas_method(host, method, settings) for method in methods]
    if len({recipe.name for recipe in recipes}) < len(recipes):
        raise EvmError("Two of the methods have the same name. Name each once, or rename a recipe's file.")
    examples: dict[str, list[Example]] = {}
    trials = []
    for recipe in recipes:
        reading = repr(recipe.images.recipe())
        if reading not in examples:
            examples[reading] = read_manifest(Path(manifest), recipe.images, host, progress)
        trials.append(cross_validate(recipe, examples[reading], leave_out, progress))
    return Evaluation(leave_out, trials)


def cross_validate(
    method: AtlasMethod, examples: Sequence[Example], leave_out: LeaveOut = "patient", progress: Progress = silent
) -> Trial:
    entries = [example.entry for example in examples]
    groups = [(entry.patient, entry.video if leave_out == "video" else "") for entry in entries]
    folds = list(dict.fromkeys(groups))
    if len(folds) < 2 or len({entry.label for entry in entries}) < 2:
        raise EvmError(f"An evaluation needs at least two labels and two {leave_out}s. Add more to the manifest.")
    extracts: list[Extract] = []
    for example in examples:
        progress(f"{method.name}: describing the images", len(extracts), len(examples))
        extracts.append(Extract.of(example.image, method))
    counts = sorted({*NEIGHBOUR_COUNTS, method.retrieval.neighbours})
    found: dict[int, list[Neighbour]] = {}
    for done, fold in enumerate(folds):
        progress(f"{method.name}: leaving out each {leave_out}", done, len(folds))
        kept = [index for index, group in enumerate(groups) if group != fold]
        describer = Describer.fit(method, [extracts[index] for index in kept])
        signatures = [describer.sign(extract) for extract in extracts]
        search = Search(method, [entries[index] for index in kept], [signatures[index] for index in kept])
        left_out = [index for index, group in enumerate(groups) if group == fold]
        found |= {index: search.neighbours(signatures[index], max(counts)) for index in left_out}
    votes = {count: np.array([vote(found[i], count).label or "" for i in range(len(examples))]) for count in counts}
    return Trial(method, entries, votes)
