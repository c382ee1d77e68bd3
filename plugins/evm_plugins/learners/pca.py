"""Principal components, as many as the Fukunaga-Olsen rule finds significant."""

import numpy as np

from evm_platform.sdk import Descriptions, Field, Learner, Space, State
from evm_plugins._linear import principal_axes
from evm_plugins.learners._graph import first_copies

MOST_BY_RULE = 50


class Pca(Learner):
    needs_vectors = True

    dimensions: int | None = Field(default=None, ge=1, le=1000, description="Chosen by `significance` if left out.")
    significance: float = Field(
        default=0.05, gt=0, le=1, description="Keep components with at least this share of the first one's variance."
    )

    def idle(self) -> dict[str, str]:
        return {"significance": "the dimensions are given"} if self.dimensions else {}

    def fit(self, space: Space, frames: np.ndarray) -> tuple[np.ndarray, State]:
        vectors = space.descriptions.astype(np.float32, copy=False)
        mean = vectors.mean(axis=0)
        axes, deviations = principal_axes(vectors - mean, self.dimensions or MOST_BY_RULE)
        if self.dimensions is None:
            axes = axes[:, deviations**2 >= self.significance * deviations[0] ** 2]
        state = {"mean": mean, "projection": axes}
        return self.place(state, space, vectors)[first_copies(space)], state

    def place(self, state: State, space: Space, queries: Descriptions) -> np.ndarray:
        return (queries - state["mean"]) @ state["projection"]
