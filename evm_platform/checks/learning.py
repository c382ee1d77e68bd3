"""The rules for learners, clusterers and classifiers."""

from functools import cache

import numpy as np

from evm_platform.base.arrays import Descriptions, stack
from evm_platform.checks import samples
from evm_platform.checks.trial import Trial, require, require_saving, saved
from evm_platform.stages.protocols import Kernel
from evm_platform.stages.sightings import Candidate
from evm_platform.stages.space import FEWEST_TO_EMBED, EmbeddedSpace, Space, State, euclidean

STEPS = 48
NEARBY = 3
"""Frames this close together show nearly the same."""


def check_learner(trial: Trial) -> None:
    learner = trial.plugin()

    def embed(space: Space, timed: bool = False) -> tuple[EmbeddedSpace, np.ndarray]:
        points, state = trial.call("fit", learner.fit, space, _numbers(space))
        embedded = EmbeddedSpace(space, learner, points, learner.storable(state))
        trial.call("place", learner.place, state, space, space.descriptions[:1], frames=timed)
        placed = embedded.place(space.descriptions)
        require(placed.shape == points.shape, "Give new frames as many coordinates as the references have.")
        return embedded, placed

    trial.rule("gives finite coordinates, repeatably, and leaves its inputs unchanged")
    space = _space(samples.Vector())
    embedded, placed = embed(space, timed=True)
    trial.rule("places a reference where it was fitted")
    frames_off = np.abs(euclidean(placed, embedded.points).argmin(axis=1) - np.arange(STEPS))
    require(np.median(frames_off) <= NEARBY, "Make place() use the axes and the scale that fit() used.")
    trial.rule("copes with few references, and with flat or identical ones")
    embed(_space(samples.Vector(), FEWEST_TO_EMBED))
    embed(_blank_space())
    if not learner.needs_vectors:
        trial.rule("works without vectors, unless it sets needs_vectors = True")
        embed(_space(samples.Grid()))
    trial.rule("has a state that survives saving")
    require_saving(placed, trial.plugin().place(saved(embedded.state), space, space.descriptions))


def check_clusterer(trial: Trial) -> None:
    clusterer = trial.plugin()

    def label(points: np.ndarray, frames: int = 0) -> np.ndarray:
        labels = trial.call("label", clusterer.label, points, frames=frames)
        whole = isinstance(labels, np.ndarray) and labels.dtype.kind in "iu"
        require(whole and labels.shape == (len(points),), "Return an integer array with one label for each row.")
        return labels

    trial.rule("labels each point, repeatably, and leaves the points unchanged")
    groups = np.random.default_rng(0).normal(size=(2, 60, 3)) + np.reshape([-20, 20], (2, 1, 1))
    labels = label(np.concatenate(groups), frames=120)
    trial.rule("keeps distant groups apart")
    require(np.mean(labels[:60] != labels[60:]) > 0.9, "Give points that lie far apart different labels.")
    trial.rule("copes with few points, and with identical ones")
    label(groups[0, :FEWEST_TO_EMBED])
    label(np.zeros((12, 3)))


def check_classifier(trial: Trial) -> None:
    classifier = trial.plugin()

    def classify(space: Space, query: np.ndarray, frames: int = 0) -> tuple[State, list[Candidate]]:
        state = classifier.storable(trial.call("fit", classifier.fit, space, _numbers(space)))
        found = trial.call("classify", classifier.classify, state, space, query, frames=frames)
        require(isinstance(found, list) and all(isinstance(c, Candidate) for c in found), "Return a list of Candidate.")
        require(all(0 <= each.index < len(space) for each in found), "Make each index a position among the references.")
        scores = [each.score for each in found]
        require(all(0 <= score <= 1 for score in scores), "Keep every score from 0 to 1.")
        require(scores == sorted(scores, reverse=True), "Put the candidate with the highest score first.")
        return state, found

    trial.rule("gives candidates, best first, repeatably, and leaves its inputs unchanged")
    space, blank = _space(samples.Vector()), _blank_space()
    query = space.descriptions[STEPS // 2]
    state, found = classify(space, query, frames=1)
    trial.rule("recognises a reference")
    require(
        found and abs(found[0].index - STEPS // 2) <= NEARBY, "Name the nearest first; a smaller distance is nearer."
    )
    trial.rule("copes with a single reference, and with flat and black pictures")
    classify(_space(samples.Vector(), 1), query)
    classify(space, blank.descriptions[0])
    classify(blank, blank.descriptions[0])
    trial.rule("has a state that survives saving")
    require_saving(found, trial.plugin().classify(saved(state), space, query))


def _space(kernel: Kernel, count: int = STEPS) -> Space:
    """Frames of a camera that pans over one scene."""
    return Space(kernel, _descriptions(type(kernel))[:count])


@cache
def _descriptions(kernel: type[Kernel]) -> Descriptions:
    return stack([kernel().describe(samples.picture(step=step)) for step in range(STEPS)])


def _blank_space() -> Space:
    kernel = samples.Vector()
    return Space(kernel, stack([kernel.describe(samples.blank_pictures()[0])] * 12))


def _numbers(space: Space) -> np.ndarray:
    return np.arange(1, len(space) + 1)
