"""A classifier: the nearest references, if they are nearer than references usually are to each other."""

import numpy as np

from evm_platform.sdk import Candidate, Classifier, Field, Space, State, stack


class MyClassifier(Classifier):
    candidates: int = Field(default=3, ge=1, le=100, description="The most references to name.")

    def fit(self, space: Space, frames: np.ndarray) -> State:
        """Returns arrays that the baseline stores for `classify`."""
        return {"usual": np.array([np.median(space.pairwise) + 1e-6])}

    def classify(self, state: State, space: Space, query: np.ndarray) -> list[Candidate]:
        """Best first, with scores from 0 to 1. An empty list means none."""
        (nearest,), (distances,) = space.nearest(stack([query]), self.candidates)
        scores = np.minimum(1 - distances / state["usual"][0], 1)
        return [Candidate(int(index), float(score)) for index, score in zip(nearest, scores, strict=True) if score > 0]
