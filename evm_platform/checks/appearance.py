"""The rules for judges and kernels."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from evm_platform.atlas.protocols import WordKernel
from evm_platform.base.arrays import Descriptions, stack
from evm_platform.checks import samples
from evm_platform.checks.trial import Trial, require, require_saving, same, saved
from evm_platform.examination.frames import Moment
from evm_platform.examination.picture import Picture
from evm_platform.stages.protocols import Features, FittedKernel, Kernel

SCENES = range(3)
REFERENCES = 200
"""The cost of a kernel includes comparing a frame with this many."""


def check_judge(trial: Trial) -> None:
    judge = trial.plugin()

    def clarity(picture: Picture) -> float:
        return trial.call("clarity", lambda given: given.clarity(judge), picture, frames=1)

    trial.rule("gives a number from 0 to 1, repeatably, and leaves the picture unchanged")
    sharp = clarity(samples.picture())
    trial.rule("calls flat and black pictures uninformative")
    blank = max(map(clarity, samples.blank_pictures()))
    require(blank < judge.informative_from, f"One scored {blank:.2f}. Return less than {judge.informative_from}.")
    trial.rule("scores a sharp picture above a blurred one")
    blurred = clarity(samples.Sample(cv2.GaussianBlur(samples.frame(), (0, 0), 12), Moment()))
    require(sharp > blurred, f"Sharp scored {sharp:.2f} and blurred {blurred:.2f}. Make the clearer score higher.")


def check_kernel(trial: Trial) -> None:
    kernel = trial.plugin()

    def compare(first: Descriptions, second: Descriptions, frames: int = 0) -> np.ndarray:
        return trial.call("compare", partial(_compare, kernel), first, second, frames=frames)

    describe = _fitted(trial, kernel) if isinstance(kernel, FittedKernel) else _unfitted(trial, kernel)
    trial.rule("describes pictures as finite arrays, repeatably, and leaves them unchanged")
    described = [describe(samples.picture(scene, step)) for step in (0, 1) for scene in SCENES]
    trial.rule("describes flat and black pictures")
    described += map(describe, samples.blank_pictures())
    trial.rule("gives descriptions the declared shape")
    if kernel.vectors:
        require(len({each.shape for each in described}) == 1, "Lengths differ. Fix one, or set vectors = False.")
    require(len({each.shape[1:] for each in described}) == 1, "Let only a description's first axis vary in length.")
    everything = stack(described)
    earlier, later = everything[: len(SCENES)], everything[len(SCENES) : 2 * len(SCENES)]

    trial.rule("compares every pair, repeatably, and leaves the descriptions unchanged")
    compare(earlier[:2], later)
    compare(later[:1], earlier[np.arange(REFERENCES) % len(earlier)], frames=1)
    trial.rule("compares flat and black pictures")
    values = compare(everything, everything)
    rounding = 1e-3 * np.abs(values).max()
    trial.rule("gives a pair one value, whatever else is in the block")
    alone = compare(everything[:1], everything[1:3])
    require(np.allclose(alone, values[:1, 1:3], atol=rounding), "Do not scale or normalise across the block.")

    trial.rule("counts in the declared direction")
    across, alike = compare(earlier, later), np.eye(len(SCENES), dtype=bool)
    near, far = across[alike].mean(), across[~alike].mean()
    found = f"Views of one place gave {near:.3g}, and of different places {far:.3g}."
    require(near != far, f"{found} Make the value depend on what the pictures show.")
    require((near > far) == kernel.larger_is_closer, f"{found} Set larger_is_closer = {near > far}.")
    require(kernel.larger_is_closer or values.min() >= -rounding, "A distance was negative. Make 0 mean identical.")
    if kernel.symmetric:
        trial.rule("is symmetric, as declared")
        advice = "compare(a, b) is not the transpose of compare(b, a). Make it so, or set symmetric = False."
        require(np.allclose(values, values.T, atol=rounding), advice)

    trial.rule("gives descriptions that survive saving")
    restored = saved({"descriptions": everything})["descriptions"]
    again = _compare(trial.plugin(), restored, restored)
    require(same(again, values), "Saved descriptions compare differently. Put all that compare() needs into them.")


def _compare(kernel: Kernel, first: Descriptions, second: Descriptions) -> np.ndarray:
    values, shape = kernel.compare(first, second), (len(first), len(second))
    require(getattr(values, "shape", None) == shape, f"Return an array of shape {shape}: len(first) x len(second).")
    require(np.isfinite(values).all(), "compare() gave values that are not finite. Guard each division and logarithm.")
    return values.astype(float)


def _unfitted(trial: Trial, kernel: Kernel) -> Callable[[Picture], np.ndarray]:
    return lambda picture: trial.call("describe", lambda given: given.describe(kernel), picture, frames=1)


def _fitted(trial: Trial, kernel: FittedKernel) -> Callable[[Picture], np.ndarray]:
    def extract(picture: Picture) -> Features:
        return kernel.storable(trial.call("extract", kernel.extract, picture, frames=1))

    def describe(picture: Picture) -> np.ndarray:
        description = trial.call("encode", kernel.encode, state, extract(picture), frames=1)
        require(np.isfinite(description).all(), "encode() gave values that are not finite. Guard each division.")
        return description

    trial.rule("fits a state that survives saving")
    features = [extract(samples.picture(scene)) for scene in SCENES]
    state = kernel.storable(trial.call("fit", kernel.fit, features))
    require_saving(kernel.encode(state, features[0]), trial.plugin().encode(saved(state), saved(features[0])))
    if isinstance(kernel, WordKernel):
        trial.rule("maps its words on a grid")
        grid = trial.call("word_map", kernel.word_map, state, features[0])
        in_range = ((grid.words >= -1) & (grid.words < grid.count)).all()
        require(grid.words.ndim == 2 and in_range, "Give rows x columns of words from -1 to count - 1.")
    return describe
