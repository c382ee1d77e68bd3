"""No embedding: the descriptions themselves are the coordinates."""

import numpy as np

from evm_platform.sdk import Descriptions, Learner, Space, State


class ImageSpace(Learner):
    needs_vectors = True

    def fit(self, space: Space, frames: np.ndarray) -> tuple[np.ndarray, State]:
        return self.place({}, space, space.descriptions), {}

    def place(self, state: State, space: Space, queries: Descriptions) -> np.ndarray:
        return queries.astype(np.float32, copy=False)
