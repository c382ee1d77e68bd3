"""The nearest references, or none when the frame does not resemble them."""

import numpy as np

from evm_platform.sdk import Candidate, Classifier, Field, Space, State, stack
from evm_plugins._pixels import PixelKernel

USUAL_REACH = 0.6


class Nearest(Classifier):
    candidates: int = Field(default=5, ge=1, le=100, description="The most references to name.")
    reach: float = Field(
        default=USUAL_REACH,
        gt=0,
        le=10,
        description="The farthest match, as a share of the distance between unrelated frames.",
    )

    def fit(self, space: Space, frames: np.ndarray) -> State:
        return {"unrelated": np.array([_distance_by_chance(space.original)])}

    def classify(self, state: State, space: Space, query: np.ndarray) -> list[Candidate]:
        queries = stack([query])
        # An embedding puts every frame somewhere among the references, so resemblance is judged before it.
        distances = space.original.distances(queries)[0]
        scores = 1 - np.maximum(distances, 0) / (self.reach * state["unrelated"][0] + 1e-12)
        within = np.flatnonzero(scores > 0)
        if len(within) and space is not space.original:
            distances = space.distances(queries)[0]
        nearest = within[np.argsort(distances[within], kind="stable")[: self.candidates]]
        ranked = np.minimum.accumulate(scores[nearest])
        return [Candidate(int(index), float(score)) for index, score in zip(nearest, ranked, strict=True)]


def _distance_by_chance(space: Space) -> float:
    """How far references lie from shuffled copies of themselves: a scale that even a single one provides."""
    chosen = np.arange(0, len(space), len(space) // 32 + 1)
    random = np.random.default_rng(0)
    shuffled = stack([random.permutation(space.descriptions[index], axis=-1) for index in chosen])
    themselves = chosen[:, None] == np.arange(len(space))
    distance = float(np.median(space.distances(shuffled)[themselves]))
    if isinstance(space.kernel, PixelKernel) or len(space) == 1:
        return distance
    # Shuffling may leave another kind of description as it was. Its usual reach covers the closest quarter of pairs.
    between = space.distances(space.descriptions[chosen])[~themselves]
    return max(distance, float(np.quantile(between, 0.25)) / USUAL_REACH)
