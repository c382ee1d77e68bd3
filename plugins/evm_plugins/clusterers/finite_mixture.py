"""A Gaussian mixture that picks its own number of clusters (Figueiredo and Jain)."""

import numpy as np

from evm_platform.sdk import Clusterer, Field
from evm_plugins._linear import principal_axes

MOST_DIMENSIONS = 20
MOST_SWEEPS = 100
SETTLED = 1e-4
"""Nats for each point: a sweep that shortens the message by less has converged."""


class FiniteMixture(Clusterer):
    most: int = Field(default=30, ge=1, le=200, description="Clusters to start from; weak ones die out.")
    floor: float = Field(default=1e-3, ge=1e-6, le=1, description="Least variance of a cluster, as a share of all.")
    seed: int = Field(default=0, ge=0, description="Chooses the points at which the clusters start.")

    def label(self, points: np.ndarray) -> np.ndarray:
        centred = (points - points.mean(axis=0)).astype(float)
        axes, deviations = principal_axes(centred, MOST_DIMENSIONS)
        scaled = centred @ axes / (np.sqrt(np.mean(deviations**2)) or 1)
        starts = np.random.default_rng(self.seed).permutation(scaled)[: self.most]
        mixture = _Mixture(scaled, starts, self.floor)
        outcomes = [(mixture.settle(), mixture.labels())]
        while len(mixture.weights) > 1:
            mixture.drop(int(mixture.weights.argmin()))
            outcomes.append((mixture.settle(), mixture.labels()))
        return min(outcomes, key=lambda outcome: outcome[0])[1]


class _Mixture:
    """Fitted one component at a time, so that the points of one that dies go to the others at once."""

    def __init__(self, points: np.ndarray, means: np.ndarray, floor: float) -> None:
        dimensions = points.shape[1]
        self.points = points
        self.parameters = dimensions * (dimensions + 3) / 2
        self.floor = floor * np.eye(dimensions)
        self.weights = np.full(len(means), 1 / len(means))
        self.densities = np.array([_density(points - mean, np.eye(dimensions) / 10) for mean in means])

    def labels(self) -> np.ndarray:
        return (self.weights[:, None] * self.densities).argmax(axis=0)

    def settle(self) -> float:
        """Fit until nothing changes, and return the length of the message that encodes model and points."""
        length = np.inf
        for _ in range(MOST_SWEEPS):
            for component in reversed(range(len(self.weights))):
                self._update(component)
            before, length = length, self._message_length()
            if abs(before - length) < SETTLED * len(self.points):
                break
        return length

    def drop(self, component: int) -> None:
        self.densities, self.weights = np.delete(self.densities, component, 0), np.delete(self.weights, component)
        self.weights /= self.weights.sum()

    def _update(self, component: int) -> None:
        shares = self.weights[component] * self.densities[component] / (self.weights @ self.densities)
        support = shares.sum() - self.parameters / 2
        if len(self.weights) > 1:
            if support <= 0:
                self.drop(component)
                return
            self.weights[component] = support / len(self.points)
            self.weights /= self.weights.sum()
        shares /= shares.sum()
        offsets = self.points - shares @ self.points
        self.densities[component] = _density(offsets, offsets.T @ (shares[:, None] * offsets) + self.floor)

    def _message_length(self) -> float:
        count, components = len(self.points), len(self.weights)
        # The paper lets a component of under 12 points cost less than nothing, which breeds them.
        model = self.parameters * np.log(np.maximum(count * self.weights / 12, 1)).sum()
        model += components * (np.log(count / 12) + self.parameters + 1)
        return float(model / 2 - np.log(self.weights @ self.densities).sum())


def _density(offsets: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Of a Gaussian, up to a constant factor, and never quite zero."""
    root = np.linalg.cholesky(covariance)
    whitened = offsets @ np.linalg.inv(root).T
    exponent = -np.einsum("ij,ij->i", whitened, whitened) / 2 - np.log(root.diagonal()).sum()
    return np.exp(np.maximum(exponent, -600))
