"""Key frames that a classifier has been fitted to."""

from typing import NamedTuple

import numpy as np

from evm_platform.base.arrays import stack
from evm_platform.base.progress import Progress, silent
from evm_platform.base.threads import one_blas_thread
from evm_platform.baseline.contents import Contents
from evm_platform.baseline.views import informative_frames, spots_by_frame
from evm_platform.examination.picture import Picture
from evm_platform.stages.sightings import Candidate
from evm_platform.stages.space import FEWEST_TO_EMBED, EmbeddedSpace, Space, State


class Key(NamedTuple):
    """A key frame, turned."""

    frame: int
    turn: float
    """Degrees, anticlockwise."""


class Reference(NamedTuple):
    """A key frame that a picture may show."""

    key: Key
    score: float


def place_keys(baseline: Contents) -> list[Key]:
    """The references that tell which segment a frame shows, or which uninformative cluster it resembles."""
    with_uninformative = baseline.method.quality.decide == "cluster"
    chosen = list(baseline.key_frames) if with_uninformative else informative_frames(baseline)
    return [Key(number, 0) for number in chosen]


def view_keys(baseline: Contents) -> list[Key]:
    """The references that hold sites."""
    turns = baseline.method.recognition.turns
    return [Key(number, round(360 * step / turns)) for number in spots_by_frame(baseline) for step in range(turns)]


class References:
    """One set of references, whose fitted state the baseline keeps under `name`."""

    def __init__(self, baseline: Contents, name: str) -> None:
        stage = baseline.method.recognition
        self._classifier, self._kernel = stage.classifier, baseline.method.recognition_kernel
        self.keys: list[Key] = []
        if name not in baseline.states:
            return
        self.keys = [Key(number, turn) for number, turn in baseline.states[name]["keys"].tolist()]
        self._state = baseline.states.get(f"{name}.classifier", {})
        self.space = _space(baseline, self.keys)
        if stage.learner and "points" in baseline.states[name]:
            fitted = baseline.states[name]["points"], baseline.states.get(f"{name}.learner", {})
            self.space = EmbeddedSpace(self.space, stage.learner, *fitted)

    @staticmethod
    def fit(baseline: Contents, keys: list[Key], name: str, progress: Progress = silent) -> dict[str, State]:
        """The states from which the constructor builds these references."""
        if not keys:
            return {}
        stage, kernels = baseline.method.recognition, list(baseline.method.stored_kernels.values())
        with one_blas_thread():
            for done, (number, turn) in enumerate(keys):
                progress(f"Describing {name}", done, len(keys))
                baseline.key_frames[number].describe(kernels, turn)
        space, frames = _space(baseline, keys), np.array([number for number, _ in keys])
        states = {name: {"keys": np.array(keys)}}
        if stage.learner and len(keys) >= FEWEST_TO_EMBED:
            space = EmbeddedSpace.fit(space, stage.learner, frames)
            states[name]["points"], states[f"{name}.learner"] = space.points, stage.learner.storable(space.state)
        return states | {f"{name}.classifier": stage.classifier.storable(stage.classifier.fit(space, frames))}

    def candidates(self, picture: Picture) -> list[Reference]:
        """The references that the picture may show, best first, each with its score."""
        if not self.keys:
            return []
        found = self._classifier.classify(self._state, self.space, picture.describe(self._kernel))
        if not isinstance(found, list) or not all(
            isinstance(each, Candidate) and 0 <= each.index < len(self.keys) and 0 <= each.score <= 1 for each in found
        ):
            raise self._classifier.fault("must return a list of Candidate(a reference's index, a score of 0 to 1).")
        return [Reference(self.keys[candidate.index], candidate.score) for candidate in found]

    def likeliest(self, picture: Picture) -> Reference | None:
        return next(iter(self.candidates(picture)), None)


def _space(baseline: Contents, keys: list[Key]) -> Space:
    kernel = baseline.method.recognition_kernel
    return Space(kernel, stack([baseline.key_frames[number].describe([kernel], turn)[0] for number, turn in keys]))
