"""An embedding: a frame's coordinates are its distances to a few landmark frames."""

import numpy as np

from evm_platform.sdk import Descriptions, Field, Learner, Space, State


class MyLearner(Learner):
    needs_vectors = False  # True if it reads space.descriptions, and not just distances.

    dimensions: int = Field(default=10, ge=1, le=100, description="The number of landmarks.")

    def fit(self, space: Space, frames: np.ndarray) -> tuple[np.ndarray, State]:
        """Returns the references' coordinates, and arrays that the baseline stores for `place`."""
        landmarks = np.unique(np.linspace(0, len(space) - 1, self.dimensions).astype(int))
        return space.pairwise[:, landmarks], {"landmarks": landmarks}

    def place(self, state: State, space: Space, queries: Descriptions) -> np.ndarray:
        return space.distances(queries)[:, state["landmarks"]]
