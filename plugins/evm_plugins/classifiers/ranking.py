"""The nearest references, however far they are: for a locator that can tell by itself when none fits."""

import numpy as np

from evm_platform.sdk import Candidate, Classifier, Field, Space, State, stack


class Ranking(Classifier):
    candidates: int = Field(default=24, ge=1, le=1000, description="How many references to name.")

    def classify(self, state: State, space: Space, query: np.ndarray) -> list[Candidate]:
        (nearest,), (distances,) = space.nearest(stack([query]), self.candidates)
        scores = 1 / (1 + np.maximum(distances, 0))
        return [Candidate(int(index), float(score)) for index, score in zip(nearest, scores, strict=True)]
